package queue_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/storetest"
)

func withLimit(t *testing.T, database string, limit int, mode queue.FullMode) *rig {
	return newRig(t, plan{Config: queue.Config{Limit: limit, WhenFull: mode}, database: database})
}

func (r *rig) wantFull(e mail.Email) {
	r.t.Helper()
	if _, err := r.offer(e); !errors.Is(err, queue.ErrFull) {
		r.t.Errorf("offering %q: got %v, want ErrFull", e.Subject, err)
	}
}

func TestFullQueueRejectsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	r := withLimit(t, "", 2, queue.RejectWhenFull)
	ids := r.sendMany(2)
	r.wantFull(mail.Email{Subject: "extra"})
	r.run().awaitSent(ids...)
	r.awaitSent(r.send("later"))
	inOrder(t, subjects(r.server), "m0", "m1", "later")
}

func TestFullQueueWaitsForRoomForThirtySeconds(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		lane := laneOf(queue.Mail, func(*queue.Job) queue.Outcome { return queue.Outcome{} })
		r := offline(t, plan{Config: queue.Config{Limit: 1, WhenFull: queue.WaitWhenFull, Outlets: lane}})
		r.send("first")
		start := time.Now()
		r.wantFull(mail.Email{Subject: "in vain"})
		equal(t, "the wait in vain", time.Since(start), 30*time.Second)

		accepted := make(chan queue.ID)
		go func() { accepted <- r.send("patient") }()
		synctest.Wait()
		r.run().awaitSent(<-accepted)
		equal(t, "the wait once there was room", time.Since(start).Truncate(time.Second), 30*time.Second)
	})
}

func TestDropNewestMakesADeadLetterOfTheNewcomer(t *testing.T) {
	t.Parallel()
	r := withLimit(t, "", 1, queue.DropNewest)
	kept := r.send("kept")
	r.awaitDead(r.send("newest"), queue.Dropped)
	r.run().awaitSent(kept)
	inOrder(t, subjects(r.server), "kept")
}

func TestDropOldestDropsFromTheLowestPriorityAndNothingMoreUrgent(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		r := withLimit(t, database, 3, queue.DropOldest)
		first, low := r.send("first"), r.post(mail.Email{Subject: "low", Priority: "low"})
		r.send("second")
		r.send("third")
		r.awaitDead(low, queue.Dropped)
		r.wantFull(mail.Email{Subject: "another low", Priority: "low"})
		r.post(mail.Email{Subject: "high", Priority: "high"})
		r.awaitDead(first, queue.Dropped)
		r.run().server.Wait(3)
		inOrder(t, subjects(r.server), "high", "second", "third")
	})
}

func TestDropOldestDropsOneForOneWhenPastTheLimit(t *testing.T) {
	t.Parallel()
	r := withLimit(t, "", 3, queue.DropOldest)
	r.sendMany(3)
	r.sendMany(3)
	retried, _, err := r.RetryDead(t.Context(), queue.Filter{})
	check(err)
	equal(t, "retried", retried, 3)
	r.send("one more")
	equal(t, "dead letters", must(r.Health(t.Context())).Dead, 1)
}
