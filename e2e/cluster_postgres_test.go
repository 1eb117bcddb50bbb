package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func (m *mailq) waitForHealth(status int) {
	m.t.Helper()
	testenv.Eventually(m.t, fmt.Sprint("/health to answer ", status), func() bool { return m.call("", "GET /health", "").status == status })
}

func (m *mailq) expectCheckToFail(mention string) {
	m.t.Helper()
	if output, code := m.run("check"); code == 0 || !strings.Contains(output, "FAIL  database") || !strings.Contains(output, mention) {
		m.t.Errorf("exit code %d, want a failure that mentions %q:\n%s", code, mention, output)
	}
}

func TestNodesFollowAFailoverToTheServerThatTakesWrites(t *testing.T) {
	t.Parallel()
	first := testenv.StartPostgres(t)
	second := first.StartStandby()
	both := fmt.Sprintf("postgres://postgres@%s,%s/postgres?sslmode=disable", second.Address(), first.Address())
	nodes, relays := startNodes(t, 1, both) // which passes over the standby
	follower := nodes[0]
	before := follower.send(plain("before@example.org"))
	follower.waitFor(before, "sent")
	stranded := serve(t, relays[0], settings{"DATABASE": first.URL})
	testenv.Eventually(t, "the standby to catch up", func() bool {
		var sent bool
		return direct(t, second.URL).QueryRow(`SELECT TRUE FROM results`).Scan(&sent) == nil
	})

	// The old primary is fenced, and keeps its connections.
	second.Promote()
	execute(t, first.URL, `ALTER SYSTEM SET default_transaction_read_only = on`)
	execute(t, first.URL, `SELECT pg_reload_conf()`)
	stranded.waitForHealth(http.StatusServiceUnavailable)
	stranded.call(appKey, "POST /emails", plain("refused@example.org")).expect(http.StatusServiceUnavailable)
	stranded.expectCheckToFail("read-only")

	follower.waitFor(follower.send(plain("after@example.org")), "sent") // which only the new primary knows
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
	nodes[0].awaitBulk(parse[email](nodes[1].postBulk(customerList(5), `{"subject":"Hi","text":"Hi"}`).expect(http.StatusAccepted)).ID,
		func(job bulkJob) bool { return job.Sent == 5 })
	nodes[0].drain()
	gotOnceEach(t, 85, relays...)
	nodes[0].admin("POST /erase", `{"address":"u1@example.org"}`)
	if output, code := nodes[0].run("check"); code != 0 {
		t.Errorf("exit code %d: %s", code, output)
	}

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

func TestCheckFailsOnADatabaseThatCouldNotTakeMail(t *testing.T) {
	t.Parallel()
	database, toRelay := testenv.Postgres(t), via(smtptest.Start(t, smtptest.Options{}))
	on := func(database string) *mailq { return newMailq(t, toRelay, settings{"DATABASE": database}) }
	reading, err := url.Parse(database)
	must(t, err)
	options := reading.Query()
	options.Set("role", "pg_read_all_data")
	reading.RawQuery = options.Encode()

	on(reading.String()).expectCheckToFail("may not create tables")
	on(database).start().stop()
	on(reading.String()).expectCheckToFail("may not INSERT")
	on(testenv.PgBouncer(t, database, "pool_mode = statement")).expectCheckToFail("statement pooling")
}
