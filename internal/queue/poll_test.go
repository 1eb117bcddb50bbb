package queue_test

import (
	"database/sql"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

func TestASlowPollDoesNotUndoAPause(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	r, direct := newRig(t, plan{database: database}), must(sql.Open("pgx", database))
	defer direct.Close()

	pauseDuringAPoll := func() {
		// A poll reads the pause first, and then the jobs.
		locking := must(direct.Begin())
		defer func() { _ = locking.Rollback() }()
		must(locking.Exec(`LOCK TABLE jobs`))
		polled := make(chan error, 1)
		go func() { polled <- r.PollOnce(t.Context()) }()
		testenv.Eventually(t, "the poll to wait for the jobs", func() (waits bool) {
			check(locking.QueryRow(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`).Scan(&waits))
			return waits
		})
		check(r.Pause())
		check(locking.Rollback())
		check(<-polled)
	}
	pauseDuringAPoll()
	equal(t, "paused", r.HoldsMail(), true)

	check(r.store.SetPause(store.Running)) // as another node would
	pauseDuringAPoll()
	equal(t, "paused again", r.HoldsMail(), true)
}
