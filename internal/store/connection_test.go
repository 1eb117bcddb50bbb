package store_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

// flakyLink returns another URL for a PostgreSQL database. It breaks the connection in place of passing on
// each answer for which cut is true.
func flakyLink(t *testing.T, database string, cut func(answer []byte) bool) string {
	address, err := url.Parse(database)
	ok(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	t.Cleanup(func() { listener.Close() })
	target := address.Host
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		for answer := make([]byte, 64<<10); ; {
			n, err := server.Read(answer)
			if err != nil || cut(answer[:n]) {
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	return address.String()
}

func TestACommitWhoseAnswerIsLostIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	var commits atomic.Int64
	var flaky atomic.Bool
	n := open(t, store.Options{Database: flakyLink(t, testenv.Postgres(t), func(answer []byte) bool {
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
	holder := open(t, store.Options{Database: testenv.Postgres(t), Lease: lease})
	other := open(t, store.Options{Lease: lease, Database: flakyLink(t, holder.options.Database, func([]byte) bool {
		if stall.Swap(false) {
			<-time.After(lease + lease/5) // the stall under test, which outlasts the lease
		}
		return false
	})})
	job := holder.hold(store.Draft{})
	stall.Store(true)
	sameIDs(t, "taken as the stall ends", jobIDs(other.claim(1)))
	equal(t, "taken a lease later", other.takeOver().ID, job.ID)
}

func TestAWriteThatLosesADeadlockIsMadeAgain(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: testenv.Postgres(t)})
	n.addAll(drafts(2))
	jobs, db := n.claim(2), n.direct()
	other, err := db.Begin()
	ok(t, err)
	const lock = `SELECT 1 FROM jobs WHERE id = $1 FOR UPDATE`
	_, err = other.Exec(lock, int64(jobs[1].ID))
	ok(t, err)

	outcomes := []store.Settlement{{Job: jobs[0], Status: store.Delayed, DueAt: n.inAnHour()}, {Job: jobs[1], Status: store.Delayed, DueAt: n.inAnHour()}}
	settled := make(chan error, 1)
	go func() { settled <- n.Settle(outcomes) }()
	testenv.Eventually(t, "the write to hold one row and wait for the other", func() (waits bool) {
		ok(t, db.QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&waits))
		return waits
	})
	_, _ = other.Exec(lock, int64(jobs[0].ID)) // closes the circle; whoever has waited longer loses
	ok(t, other.Rollback())

	ok(t, <-settled)
	equal(t, "recorded", []bool{outcomes[0].Recorded, outcomes[1].Recorded}, []bool{true, true})
}
