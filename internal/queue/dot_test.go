package queue_test

import (
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
)

// duringCommit is a checkpoint that holds up every other write for as long as it runs.
func duringCommit[F ~func(T) error, T any](do func()) F { return func(T) error { do(); return nil } }

// Lease and expiry are one check, and expiry is the one that a test can bring about quickly.
func TestTheLastCheckComesAfterEveryWaitBeforeTheDot(t *testing.T) {
	script, reached, release := stall(t, smtptest.DATA)
	r := withRelays(t, scripted(script))
	code := r.draft(mail.Email{Subject: "code"})
	code.ExpiresIn = 1500 * time.Millisecond
	id := r.enqueue(code, r.draft(mail.Email{Subject: "behind it"}))[0]
	r.run()
	select {
	case <-reached:
	case <-time.After(2 * code.ExpiresIn):
		t.Skip("the machine is too slow: the message expired before its send began")
	}

	// The pause makes the sender give back the next message, and that has to wait for the database.
	time.Sleep(brief)
	check(r.Pause())
	must(r.Enqueue(t.Context(), queue.Request{Checkpoint: duringCommit[store.Checkpoint](func() {
		release()
		time.Sleep(code.ExpiresIn)
	})}))
	r.awaitDead(id, queue.Expired)
	inOrder(t, subjects(r.server))
}
