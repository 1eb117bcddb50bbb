package queue_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestUrgentMailPassesAHundredThousandOthers(t *testing.T) {
	t.Parallel()
	const senders = 4
	database := filepath.Join(t.TempDir(), "mailq.db")
	filler := newRig(t, plan{database: database})
	batch := slices.Repeat([]queue.Draft{filler.draft(mail.Email{Subject: "low", Priority: "low"})}, testenv.Scaled(10_000))
	for range 10 {
		filler.enqueue(batch...)
	}
	filler.close()

	for _, perRecipient := range []time.Duration{0, brief} {
		r := newRig(t, plan{database: database, relays: []relayPlan{{connections: senders, perRecipient: perRecipient}}}).run()
		r.server.Wait(5)
		// Each dot takes a while, as at a real relay, so that a busy machine cannot pass for a busy queue.
		r.server.SetScript(func(s smtptest.Step) smtptest.Reply {
			if s.Stage == smtptest.Dot && perRecipient == 0 && s.Data.Subject() == "low" {
				time.Sleep(brief)
			}
			return smtptest.Reply{}
		})
		id := r.post(mail.Email{Subject: "high", Priority: "high"})
		before := len(r.server.Messages())
		r.awaitSent(id)
		// A sender can have one message at the dot, one behind it, and one more taken during the claim.
		if ahead := slices.Index(subjects(r.server), "high") - before; ahead > 4*senders {
			t.Errorf("at %v a recipient, %d messages went first", perRecipient, ahead)
		}
		r.close()
	}
}

func TestMailGoesByPriorityAndThenInOrder(t *testing.T) {
	r := withRelays(t)
	for i, priority := range []string{"low", "normal", "high", "normal", "low", "high"} {
		r.post(mail.Email{Subject: fmt.Sprint(priority, i), Priority: priority})
	}
	r.run().server.Wait(6)
	inOrder(t, subjects(r.server), "high2", "high5", "normal1", "normal3", "low0", "low4")
}

func TestCancelRacingWithASendGivesNoMailOrAnError(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		r := newRig(t, plan{database: database, relays: []relayPlan{{connections: 2}}}).run()
		var racers sync.WaitGroup
		ids, errs := make([]queue.ID, 80), make([]error, 80)
		for i := range ids {
			racers.Go(func() {
				ids[i] = r.send(fmt.Sprint(i))
				time.Sleep(rand.N(brief))
				errs[i] = r.Cancel(t.Context(), ids[i])
			})
		}
		racers.Wait()
		var want []string
		for i, id := range ids {
			if errs[i] == nil {
				r.await(id, queue.Canceled)
				continue
			}
			equal(t, errs[i].Error()+" is ErrTooLate", errors.Is(errs[i], queue.ErrTooLate), true)
			r.awaitSent(id)
			want = append(want, fmt.Sprint(i))
		}
		r.stop()
		inOrder(t, slices.Sorted(slices.Values(subjects(r.server))), slices.Sorted(slices.Values(want))...)
	})
}

func TestCancelIsRefusedOnceAnyoneMayHaveTheMessage(t *testing.T) {
	t.Parallel()
	greylist := when(func(s smtptest.Step) bool { return s.Recipient == bo }, "450 4.2.0 Greylisted")
	r := newRig(t, plan{Config: queue.Config{RetryMin: never}, relays: []relayPlan{scripted(greylist)}}).run()
	partly, unsent := r.send("partly", ana, bo), r.send("unsent", bo)
	r.await(partly, queue.Delayed)
	r.await(unsent, queue.Delayed)
	equal(t, "too late for the one that went in part", errors.Is(r.Cancel(t.Context(), partly), queue.ErrTooLate), true)
	equal(t, "canceling the other", r.Cancel(t.Context(), unsent), nil)
}

func TestScheduledMailGoesAtItsTimeOrTheOneItIsMovedTo(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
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

func (r *rig) sendExpiring(in time.Duration) queue.ID {
	draft := r.draft(mail.Email{Subject: "code"})
	draft.ExpiresIn = in
	return r.enqueue(draft)[0]
}

func TestMailExpiresDuringAPause(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{}).run()
	check(r.Pause())
	lasting := r.send("lasting")
	r.awaitDead(r.sendExpiring(brief), queue.Expired)
	inOrder(t, subjects(r.server))
	check(r.Resume())
	r.awaitSent(lasting)
	inOrder(t, subjects(r.server), "lasting")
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

func TestMailThatExpiresAfter354GetsNoDot(t *testing.T) {
	r := withRelays(t, scripted(func(s smtptest.Step) smtptest.Reply {
		if s.Stage == smtptest.DATA {
			time.Sleep(10 * brief)
		}
		return smtptest.Reply{}
	})).run()
	r.awaitDead(r.sendExpiring(10*brief), queue.Expired)
	inOrder(t, subjects(r.server))
}

func TestPauseStartsNoNewMailAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		script, reached, release := stall(t, smtptest.DATA)
		r := newRig(t, plan{database: database, relays: []relayPlan{scripted(script)}}).run()
		ids := r.sendMany(4)
		<-reached
		check(r.Pause())
		release()
		r.awaitSent(ids[0])
		r.awaitDead(r.sendExpiring(brief), queue.Expired) // gives the others time to slip through
		r.close()
		inOrder(t, subjects(r.server), "m0")

		r = newRig(t, plan{database: database}).run()
		r.awaitDead(r.sendExpiring(brief), queue.Expired)
		inOrder(t, subjects(r.server))
		check(r.Resume())
		r.awaitSent(ids...)
		inOrder(t, subjects(r.server), "m1", "m2", "m3")
	})
}

func TestShutdownFinishesTheSendInFlightAndStartsNoOther(t *testing.T) {
	t.Parallel()
	var started atomic.Int32
	hold, reached, release := stall(t, smtptest.DATA)
	stopping := make(chan struct{})
	// This lane's sender only tells when the queue has begun to stop.
	witness := queue.Outlet{Lane: "witness", Senders: 1, Send: func(_ context.Context, feed *queue.Feed) { feed.Next(); close(stopping) }}
	r := newRig(t, plan{Config: queue.Config{Outlets: []queue.Outlet{witness}}, relays: []relayPlan{scripted(func(s smtptest.Step) smtptest.Reply {
		if s.Stage == smtptest.MAIL {
			started.Add(1)
		}
		return hold(s)
	})}}).run()
	ids := r.sendMany(4)
	<-reached
	go func() { <-stopping; release() }()
	r.stop()
	equal(t, "the one in flight", r.record(ids[0]).Status, queue.Sent)
	equal(t, "MAIL commands", started.Load(), 1)
	equal(t, "QUITs", r.server.Connections().Quits, 1)
	for _, id := range ids[1:] {
		equal(t, "canceling one that was given back", r.Cancel(t.Context(), id), nil)
	}
}

func TestShutdownGivesUpOnARelayThatNeverAnswers(t *testing.T) {
	t.Parallel()
	script, reached, _ := stall(t, smtptest.Dot)
	r := newRig(t, plan{Config: queue.Config{Grace: brief}, relays: []relayPlan{scripted(script)}}).run()
	id := r.send("in doubt")
	<-reached
	r.stop()
	equal(t, "the status", r.record(id).Status, queue.Queued)
	equal(t, "too late to cancel", errors.Is(r.Cancel(t.Context(), id), queue.ErrTooLate), true)
}

func TestTheShortestExpiryStillKeepsMailFromARetryOfAll(t *testing.T) {
	r := withRelays(t).run()
	r.awaitDead(r.post(mail.Email{Subject: "code", ExpiresIn: "1ns"}), queue.Expired)
	retried, skipped, err := r.RetryDead(t.Context(), queue.Filter{})
	check(err)
	equal(t, "retried and skipped", [2]int{retried, skipped}, [2]int{0, 1})
}
