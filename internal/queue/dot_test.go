package queue_test

import (
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
)

// duringCommit is a checkpoint that holds up every other write for as long as it runs.
func duringCommit[F ~func(T) error, T any](do func()) F { return func(T) error { do(); return nil } }

func TestMailThatExpiresAfter354GetsNoDot(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		script, reached, release := stall(t, smtptest.DATA)
		r := newRig(t, inMemory(plan{relays: alone(script)})).run()
		id := r.sendExpiring(time.Second)
		<-reached
		time.Sleep(time.Second)
		release()
		r.awaitDead(id, queue.Expired)
		inOrder(t, subjects(r.server))
	})
}

// One check covers both the lease and the expiry, and SQLite has no leases that end.
func TestTheLastCheckComesAfterEveryWaitBeforeTheDot(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		script, reached, release := stall(t, smtptest.DATA)
		r := newRig(t, inMemory(plan{relays: alone(script)}))
		id := r.sendExpiring(time.Second)
		r.send("behind it")
		r.run()
		<-reached
		synctest.Wait()

		// The pause makes the sender give back the next message, and that has to wait for the database.
		check(r.Pause())
		must(r.Enqueue(t.Context(), queue.Request{Checkpoint: duringCommit[store.Checkpoint](func() {
			release()
			time.Sleep(time.Second)
		})}))
		r.awaitDead(id, queue.Expired)
		inOrder(t, subjects(r.server))
	})
}
