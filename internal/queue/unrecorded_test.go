package queue_test

import (
	"context"
	"database/sql"
	"testing"
	"testing/synctest"

	"mailq/internal/breaker"
	"mailq/internal/queue"
	"mailq/internal/testenv/storetest"
)

func TestNoSendFollowsAnOutcomeThatShutdownGaveUpRecording(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		database, mayFinish := storetest.SQLite(t), make(chan bool, 1)
		r := offline(t, plan{database: database, Config: queue.Config{Outlets: []queue.Outlet{{
			Lane: queue.Mail, Senders: 1, Send: func(_ context.Context, feed *queue.Feed) {
				first, second := feed.Next(), feed.Next()
				feed.Report(first, queue.Outcome{Faults: make([]*breaker.Fault, 1)})
				mayFinish <- feed.MayFinish(second)
				feed.Release(second)
			},
		}}}})
		direct := must(sql.Open("sqlite", database))
		must(direct.Exec(`CREATE TRIGGER failing BEFORE INSERT ON results BEGIN SELECT raise(ABORT, 'the disk is full'); END`))
		check(direct.Close())
		r.sendMany(2)
		r.run()
		synctest.Wait()
		r.stop()
		equal(t, "may finish", <-mayFinish, false)
	})
}
