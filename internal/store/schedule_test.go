package store_test

import (
	"slices"
	"testing"
	"time"

	"mailq/internal/store"
)

func TestOnlyWhatNobodyCanHaveReceivedIsCanceledOrMoved(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		tooLate := []store.ID{
			n.hold(store.Draft{}).ID,
			n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour(), MaybeSent: true}),
			n.addWith(store.Draft{}, store.Settlement{Status: store.Sent}),
			n.addWith(store.Draft{}, store.Settlement{Status: store.Failed}),
		}
		delayed := n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour(), History: []byte("tried")})
		inTime := []store.ID{delayed, n.add(store.Draft{}), n.add(store.Draft{ScheduledAt: n.inAnHour()})}
		for _, id := range slices.Concat(tooLate, inTime) {
			moved, err := n.Reschedule(id, n.Now())
			ok(t, err)
			equal(t, "moved "+id.String(), moved, slices.Contains(inTime, id))
		}
		equal(t, "canceled", n.cancel(store.Filter{}), 3)
		equal(t, "canceled again", n.cancel(store.Filter{}), 0)
		sameIDs(t, "canceled", n.find(store.Filter{Status: store.Canceled}), inTime...)
		equal(t, "history", string(n.get(delayed).History), "tried")
		sameIDs(t, "claimed", jobIDs(n.claim(9)))

		n.addAll(slices.Repeat([]store.Draft{filled(store.Draft{Bulk: 7})}, 300))
		spared := n.add(store.Draft{Bulk: 8})
		equal(t, "canceled of a bulk job", n.cancel(store.Filter{Bulk: 7}), 300)
		sameIDs(t, "claimed", jobIDs(n.claim(9)), spared)
	})
}

func TestCancelAndClaimNeverBothWin(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		peer := n.peer()
		for range 25 {
			id, canceled := n.add(store.Draft{}), make(chan int, 1)
			go func() {
				defer close(canceled)
				canceled <- peer.cancel(only(id))
			}()
			equal(t, "winners", len(n.claim(1))+<-canceled, 1)
		}
	})
}

func TestAgeAndExpiryCountFromTheNewSchedule(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		id, at := n.add(store.Draft{ExpiresIn: time.Minute}), n.inAnHour()
		_, err := n.Reschedule(id, at)
		ok(t, err)
		r := n.get(id)
		equal(t, "status", r.Status, store.Scheduled)
		equal(t, "scheduled and due", []time.Time{r.ScheduledAt, r.DueAt}, []time.Time{at, at})
		sameIDs(t, "claimed", jobIDs(n.claim(1)))
		overdue, err := n.ClaimOverdue(time.Hour)
		ok(t, err)
		equal(t, "the deadline", overdue.Next, at.Add(time.Minute))

		_, err = n.Reschedule(id, at.Add(-24*time.Hour))
		ok(t, err)
		job := n.claim(1)[0]
		equal(t, "time left after a move into the past", job.ExpiresAt.Sub(n.Now()).Round(time.Minute), time.Minute)
	})
}

func TestFlushEndsBackoffButKeepsSchedules(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.add(store.Draft{ScheduledAt: n.inAnHour()})
		n.hold(store.Draft{})
		delayed := n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()})
		sameIDs(t, "claimed", jobIDs(n.claim(9)))
		before := n.Now()
		flushed, err := n.Flush(t.Context())
		ok(t, err)
		equal(t, "flushed", flushed, 1)
		sameIDs(t, "claimed", jobIDs(n.claim(9)), delayed)
		poll, err := n.peer().Poll(t.Context())
		ok(t, err)
		equal(t, "other nodes hear of it", poll.FlushedAt.Before(before), false)
	})
}

func TestDeadLettersAreGroupedRequeuedAndDeleted(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		requeue := func(f store.Filter) []int {
			requeued, skipped, err := n.Requeue(t.Context(), f, nil)
			ok(t, err)
			return []int{requeued, skipped}
		}
		rejected := store.Settlement{Status: store.Failed, Reason: "rejected", Cause: "No such user", History: []byte("tried")}
		doubtful := n.addWith(store.Draft{}, store.Settlement{Status: store.Failed, Reason: "unconfirmed", Cause: "No answer", MaybeSent: true})
		plain, stale := n.addWith(store.Draft{ExpiresIn: time.Hour}, rejected), n.addWith(store.Draft{ExpiresIn: time.Microsecond}, rejected)
		hook, sent := n.addWith(store.Draft{Lane: webhooks}, rejected), n.addWith(store.Draft{}, store.Settlement{Status: store.Sent})

		firstDeath, lastDeath := n.get(doubtful).UpdatedAt, n.get(stale).UpdatedAt
		want := []store.Problem{{Reason: "rejected", Cause: "No such user", Count: 2, Latest: lastDeath}, {Reason: "unconfirmed", Cause: "No answer", Count: 1, Latest: firstDeath}}
		for bounds, want := range map[[2]time.Time][]store.Problem{{}: want, {firstDeath, {}}: want[:1], {{}, firstDeath}: want[1:]} {
			problems, err := n.Problems(t.Context(), store.Mail, bounds[0], bounds[1])
			ok(t, err)
			equal(t, "problems", problems, want)
		}

		equal(t, "requeued and skipped", requeue(store.Filter{Lane: store.Mail}), []int{2, 1})
		equal(t, "requeued and skipped by id", requeue(only(plain, stale, sent)), []int{1, 0})
		equal(t, "totals", n.totals(), store.Totals{Unsent: 3, Sent: 1})
		equal(t, "canceled, though it may have gone", n.cancel(only(doubtful)), 0)
		jobs := n.claim(9)
		sameIDs(t, "claimed", jobIDs(jobs), doubtful, plain, stale)
		equal(t, "may have been sent", []bool{jobs[0].MaybeSent, jobs[1].MaybeSent}, []bool{true, false})
		job := jobs[1]
		equal(t, "what it keeps", []string{string(job.Status), string(job.History), string(job.Payload)}, []string{"requeued", "tried", "payload"})
		equal(t, "its age starts afresh", job.FirstDueAt.After(lastDeath), true)
		equal(t, "its time", job.ExpiresAt.Sub(job.FirstDueAt), time.Hour)

		deleted, err := n.DeleteDead(t.Context(), store.Filter{})
		ok(t, err)
		equal(t, "deleted", deleted, 1)
		equal(t, "its payload is left", n.hasPayload(hook), false)
		sameIDs(t, "left", n.find(store.Filter{}), doubtful, plain, stale, sent)
	})
}
