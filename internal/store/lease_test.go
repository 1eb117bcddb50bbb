package store_test

import (
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

// takeOver waits until it can claim a job.
func (n *node) takeOver() *store.JobRow {
	n.t.Helper()
	var jobs []*store.JobRow
	testenv.Eventually(n.t, "a lease to end", func() bool {
		jobs = n.claim(1)
		return len(jobs) > 0
	})
	return jobs[0]
}

func TestAfterACrashJobsAreFreeAgainButMayHaveGone(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.options.Lease = 50 * time.Millisecond
		n = n.reopen()
		ids := n.addAll(drafts(2))
		lost := n.claim(1)[0]
		n = n.reopen()
		equal(t, "canceled", n.cancel(only(ids...)), 1)

		job := n.takeOver()
		equal(t, "id", job.ID, lost.ID)
		equal(t, "may have been sent", job.MaybeSent, true)
		equal(t, "the old claim's outcome is recorded", n.settle(store.Settlement{Job: lost, Status: store.Failed}).Recorded, false)
		equal(t, "the new claim's is", n.settle(store.Settlement{Job: job, Status: store.Sent}).Recorded, true)
		equal(t, "totals", n.totals(), store.Totals{Sent: 1, Canceled: 1})
	})
}

func TestALeaseHoldsUntilAnotherClaimReplacesIt(t *testing.T) {
	t.Parallel()
	a := open(t, store.Options{Database: storetest.Postgres(t), Lease: 50 * time.Millisecond})
	b, patient := a.peer(), open(t, store.Options{Database: a.options.Database, Lease: time.Hour})
	a.addAll(drafts(3))
	jobs := a.claim(3)
	renewed, replaced, late := jobs[0], jobs[1], jobs[2]
	_, err := patient.Renew([]*store.JobRow{renewed})
	ok(t, err)

	equal(t, "taken over", b.takeOver().ID, replaced.ID)
	sameIDs(t, "taken by a node that has only just connected", jobIDs(patient.claim(9)))
	held, err := a.Renew(jobs[:2])
	ok(t, err)
	equal(t, "held", []bool{held[renewed], held[replaced]}, []bool{true, false})
	equal(t, "a stale delay is recorded", a.settle(store.Settlement{Job: replaced, Status: store.Delayed, DueAt: a.inAnHour()}).Recorded, false)
	equal(t, "a late outcome is recorded", a.settle(store.Settlement{Job: late, Status: store.Sent}).Recorded, true)
	equal(t, "totals", a.totals(), store.Totals{Unsent: 2, Sent: 1})
}
