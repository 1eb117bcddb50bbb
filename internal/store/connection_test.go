package store_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

func TestACommitWhoseAnswerIsLostIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	var commits atomic.Int64
	var flaky atomic.Bool
	n := open(t, store.Options{Database: testenv.UnreliableLink(t, storetest.Postgres(t), func(answer []byte) bool {
		return flaky.Load() && bytes.Contains(answer, []byte("COMMIT\x00")) && commits.Add(1) == 2
	})})
	flaky.Store(true)
	const requests = 40
	var callers sync.WaitGroup
	var refused atomic.Int64
	for range requests {
		callers.Go(func() {
			for range 2 {
				if _, _, err := n.Accept(store.Acceptance{Drafts: drafts(1)}); err != nil {
					refused.Add(1)
				}
			}
		})
	}
	callers.Wait()
	equal(t, "totals", n.totals(), store.Totals{Unsent: 2 * requests})
	equal(t, "callers were told of the break", refused.Load() > 0, true)
}

func TestAfterAStallNodesGetTimeToRenewBeforeTheirJobsAreTaken(t *testing.T) {
	t.Parallel()
	const lease = 500 * time.Millisecond
	var stall atomic.Bool
	stallEnded := make(chan time.Time, 1)
	holder := open(t, store.Options{Database: storetest.Postgres(t), Lease: lease})
	other := open(t, store.Options{Lease: lease, Database: testenv.UnreliableLink(t, holder.options.Database, func([]byte) bool {
		if stall.Swap(false) {
			time.Sleep(lease + lease/5)
			stallEnded <- time.Now()
		}
		return false
	})})
	job := holder.hold(store.Draft{})
	stall.Store(true)
	equal(t, "the job that is taken", other.takeOver().ID, job.ID)
	if waited := time.Since(<-stallEnded); waited < lease {
		t.Errorf("it was taken %v after the stall", waited)
	}
}

func TestAWriteThatLosesADeadlockIsMadeAgain(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: storetest.Postgres(t)})
	db := n.direct()
	// PostgreSQL looks for a deadlock once, a second into each wait. If the circle closes later, the other side loses.
	testenv.Eventually(t, "the write to lose a deadlock", func() bool {
		first, second := n.hold(store.Draft{}), n.hold(store.Draft{})
		other, err := db.Begin()
		ok(t, err)
		const lock = `SELECT 1 FROM jobs WHERE id = $1 FOR UPDATE`
		_, err = other.Exec(lock, int64(second.ID))
		ok(t, err)

		outcomes := []store.Settlement{{Job: first, Status: store.Delayed, DueAt: n.inAnHour()}, {Job: second, Status: store.Delayed, DueAt: n.inAnHour()}}
		settled := make(chan error, 1)
		go func() { settled <- n.Settle(outcomes) }()
		testenv.Eventually(t, "the write to hold one row and wait for the other", func() (waits bool) {
			ok(t, db.QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&waits))
			return waits
		})
		_, otherLost := other.Exec(lock, int64(first.ID))
		ok(t, other.Rollback())

		ok(t, <-settled)
		equal(t, "recorded", []bool{outcomes[0].Recorded, outcomes[1].Recorded}, []bool{true, true})
		return otherLost == nil
	})
}
