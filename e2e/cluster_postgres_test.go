package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func (m *mailq) waitForHealth(status int) {
	m.t.Helper()
	testenv.Eventually(m.t, fmt.Sprint("/health to answer ", status), func() bool { return m.call("", "GET /health", "").status == status })
}

func TestNodesFollowAFailoverToTheServerThatTakesWrites(t *testing.T) {
	t.Parallel()
	first := testenv.StartPostgres(t)
	second := first.StartStandby()
	both := fmt.Sprintf("postgres://postgres@%s,%s/postgres?sslmode=disable", second.Address(), first.Address())
	nodes, relays := startNodes(t, 1, both) // the standby comes first, and must be passed over
	follower := nodes[0]
	before := follower.send(plain("before@example.org"))
	follower.waitFor(before, "sent")
	stranded := serve(t, relays[0], settings{"DATABASE": first.URL})
	standby := direct(t, second.URL)
	testenv.Eventually(t, "the standby to catch up", func() bool {
		return standby.QueryRow(`SELECT TRUE FROM results WHERE status = 'sent'`).Scan(new(bool)) == nil
	})

	// The old primary is fenced, and keeps its connections.
	second.Promote()
	execute(t, first.URL, `ALTER SYSTEM SET default_transaction_read_only = on`)
	execute(t, first.URL, `SELECT pg_reload_conf()`)
	stranded.waitForHealth(http.StatusServiceUnavailable)
	stranded.call(appKey, "POST /emails", plain("refused@example.org")).expect(http.StatusServiceUnavailable)
	stranded.expectCheckToFail("read-only")

	follower.waitFor(follower.send(plain("after@example.org")), "sent") // only the new primary can take it
	follower.email(before)
	gotOnceEach(t, 2, relays...)

	execute(t, first.URL+"&default_transaction_read_only=off", `ALTER SYSTEM RESET default_transaction_read_only`)
	execute(t, first.URL, `SELECT pg_reload_conf()`)
	stranded.waitForHealth(http.StatusOK)
	stranded.send(plain("again@example.org"))
}

func TestMailFlowsThroughATransactionPoolerAndLeavesNothingOnItsConnection(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	execute(t, database, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$`)
	// With one server connection, every client gets what another has left, and none can hold two.
	pooled := testenv.PgBouncer(t, database, "pool_mode = transaction", "default_pool_size = 1")
	nodes, relays := startNodes(t, 2, pooled)
	execute(t, database, `CREATE FUNCTION check_settings() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			ASSERT current_setting('synchronous_commit') = 'on' AND current_setting('enable_seqscan') = 'off'; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OR DELETE ON jobs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_settings()`)
	for i, node := range nodes {
		node.sendNumbered(40*i, 40)
	}
	nodes[0].awaitBulk(nodes[1].acceptBulk(customerList(5), `{"subject":"Hi","text":"Hi"}`),
		func(job bulkJob) bool { return job.Sent == 5 })
	nodes[0].drain()
	gotOnceEach(t, 85, relays...)
	nodes[0].admin("POST /erase", `{"address":"u1@example.org"}`)
	nodes[0].expectRun("check", 0)

	if !isTrue(t, pooled+"&default_query_exec_mode=exec", `SELECT NOT EXISTS (SELECT FROM pg_prepared_statements)
		AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
		AND NOT EXISTS (SELECT FROM pg_settings WHERE setting <> reset_val AND source = 'session')`)() {
		t.Error("the pooler's other clients get a statement, a lock or a setting of mailq's")
	}
}

func TestADumpIsMigratedAndKnownForACopyThroughAPooler(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	loadFixture(t, database)
	pooled := testenv.PgBouncer(t, database, "pool_mode = transaction", "default_pool_size = 1")
	m := serve(t, smtptest.Start(t, smtptest.Options{}), fixtureSettings(t, pooled))
	m.findByAddress("sent@example.org")
	m.stop()
	execute(t, database, `UPDATE registers SET value = 0 WHERE name = 'paused'`)
	if m.start().health().Paused {
		t.Error("a restart was taken for a restore")
	}
	m.stop()
	execute(t, database, `UPDATE registers SET value = value WHERE name = 'origin'`) // as loading a dump writes it anew
	if !m.start().health().Paused {
		t.Error("the copy was not noticed")
	}
}
