package queue_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/storetest"
)

func TestUrgentMailIsAmongTheNextFewBehindABacklog(t *testing.T) {
	withAndWithoutARate(t, func(t *testing.T, r *rig) {
		r.sendAs("app", "low", *backlog)
		r.run().server.Wait(20)
		before := r.sentBy("")
		r.awaitSent(r.sendAs("app", "high", 1)...)
		// Each of the four senders can have one message at the dot, one behind it, and one more taken during the claim.
		if ahead := slices.Index(subjects(r.server), "app high") - before; ahead > 4*4 {
			t.Errorf("%d messages went first", ahead)
		}
	})
}

func TestMailGoesByPriorityAndThenInOrder(t *testing.T) {
	r := withRelays(t)
	for i, priority := range []string{"low", "normal", "high", "normal", "low", "high"} {
		r.post(mail.Email{Subject: fmt.Sprint(priority, i), Priority: priority})
	}
	r.run().server.Wait(6)
	inOrder(t, subjects(r.server), "high2", "high5", "normal1", "normal3", "low0", "low4")
}

func TestScheduledMailGoesAtItsTimeOrTheOneItIsMovedTo(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		r := newRig(t, plan{database: database})
		soon := r.Now().Add(10 * brief)
		stays := r.post(mail.Email{Subject: "stays", ScheduledAt: "in 1 hour"})
		earlier := r.post(mail.Email{Subject: "earlier", ScheduledAt: "in 1 hour"})
		later := r.post(mail.Email{Subject: "later", ScheduledAt: soon.Format(time.RFC3339Nano)})
		onTime := r.post(mail.Email{Subject: "on time", ScheduledAt: soon.Format(time.RFC3339Nano)})
		check(r.Reschedule(t.Context(), later, soon.Add(time.Hour)))
		if at := r.run().await(onTime, queue.Sent).Attempts[0].At; at.Before(soon) {
			t.Errorf("sent %v early", soon.Sub(at))
		}
		equal(t, "flushed", must(r.Flush(t.Context())), 0)
		check(r.Reschedule(t.Context(), earlier, r.Now()))
		r.awaitSent(earlier)
		inOrder(t, subjects(r.server), "on time", "earlier")
		equal(t, "the one that stays", r.record(stays).Status, queue.Scheduled)
		equal(t, "too late once sent", errors.Is(r.Reschedule(t.Context(), earlier, soon), queue.ErrTooLate), true)
	})
}

func TestMaxAgeEndsMailDuringAnOutageButCountsFromItsSchedule(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{Config: queue.Config{MaxAge: 3 * brief}})
	r.server.Down()
	scheduled := r.run().post(mail.Email{Subject: "scheduled", ScheduledAt: "in 1 hour"})
	for _, id := range r.sendMany(5) {
		r.awaitDead(id, queue.Expired)
	}
	equal(t, "the scheduled one", r.record(scheduled).Status, queue.Scheduled)
}

func TestTheShortestExpiryStillKeepsMailFromARetryOfAll(t *testing.T) {
	r := withRelays(t).run()
	r.awaitDead(r.post(mail.Email{Subject: "code", ExpiresIn: "1ns"}), queue.Expired)
	retried, skipped, err := r.RetryDead(t.Context(), queue.Filter{})
	check(err)
	equal(t, "retried and skipped", [2]int{retried, skipped}, [2]int{0, 1})
}
