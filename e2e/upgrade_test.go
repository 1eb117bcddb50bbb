package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/mail"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jhillyerd/enmime/v2"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestADatabaseOfTheFirstReleaseOpensWholeAndItsMailGoesOutTheSame(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		if *releasedBinary != "" {
			recordFixture(t, database)
			return
		}
		loadFixture(t, database)
		m := expectAsReleased(t, database)

		oldest, newest := m.findByAddress("sent@example.org"), m.send(plain("new@example.org"))
		must(t, uuid.Validate(newest))
		if page := parse[emailList](m.admin("GET /emails?limit=100&before="+oldest, "")).Data; page[0].ID != newest {
			t.Errorf("the newest email is %s, want %s", page[0].ID, newest)
		}
		m.drain()
		m.stop()
		const held = `(SELECT sum(unsent) || ' ' || sum(sent) || ' ' || sum(failed) FROM tallies WHERE minute = 0 AND scope = `
		if !isTrue(t, database, `SELECT `+held+`'') = `+held+`'mail')`)() {
			t.Error("the apps' counts do not add up to the queue's")
		}
		m.settings["KEEP_HISTORY"] = "1s"
		m.start()
		testenv.Eventually(t, "retention to take mail of both formats", func() bool { return len(parse[emailList](m.admin("GET /emails", "")).Data) == 0 })
	})
}

func TestAMigrationThatIsKilledMidwayLosesNothing(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		loadFixture(t, database)
		// A trigger holds the migration at its first change to a job. SQLite's has then written pages that are not committed.
		stall, unstall := `CREATE TABLE filler (bytes); CREATE TRIGGER stall AFTER UPDATE ON jobs BEGIN
			INSERT INTO filler VALUES (zeroblob(8000000));
			SELECT (WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n); END`, `DROP TRIGGER stall`
		stalled := func() bool {
			log, err := os.Stat(database + "-wal")
			return err == nil && log.Size() > 4_000_000
		}
		if store.IsPostgres(database) {
			const sleepers = ` FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`
			stall, unstall = `CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
				CREATE TRIGGER stall AFTER UPDATE ON jobs EXECUTE FUNCTION stall()`, `SELECT pg_terminate_backend(pid)`+sleepers+`; DROP FUNCTION stall CASCADE`
			stalled = isTrue(t, database, `SELECT count(*) > 0`+sleepers)
		}
		execute(t, database, stall)
		process := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), fixtureSettings(t, database)).released().exec("serve")
		must(t, process.Start())
		t.Cleanup(func() { _ = process.Process.Kill() })
		testenv.Eventually(t, "the migration to be under way", stalled)
		must(t, process.Process.Kill())
		_ = process.Wait()
		execute(t, database, unstall)
		expectAsReleased(t, database)
	})
}

func TestAMigrationWaitsForWhatAnOlderNodeIsSending(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	loadFixture(t, database)
	execute(t, database, fmt.Sprintf(`UPDATE registers SET value = 0 WHERE name = 'paused'; UPDATE jobs SET lease_until = %d WHERE token <> 0`,
		time.Now().Add(time.Hour).UnixMicro()))
	relay := smtptest.Start(t, smtptest.Options{})
	process := newMailq(t, via(relay), fixtureSettings(t, database)).exec("serve")
	must(t, process.Start())
	t.Cleanup(func() { _ = process.Process.Kill(); _ = process.Wait() })
	testenv.Eventually(t, "the older node to be paused", isTrue(t, database, `SELECT value <> 0 FROM registers WHERE name = 'paused'`))
	testenv.Eventually(t, "a look at its leases", isTrue(t, database, `SELECT count(*) > 0 FROM pg_stat_activity
		WHERE datname = current_database() AND state = 'idle' AND query LIKE 'SELECT count(*) > 0 FROM jobs%'`))

	execute(t, database, `DELETE FROM jobs WHERE lease_until <> 0`) // as the older node does when its send ends
	relay.WaitFor("the pause to end", func(messages []smtptest.Message) bool { return len(messages) > 0 })
}

func TestABackupKeepsTheFormatOfItsDatabase(t *testing.T) {
	t.Parallel()
	m := newMailq(t)
	database := m.settings["DATABASE"]
	loadFixture(t, database)
	if output, code := m.run("backup", database+".copy"); code != 0 {
		t.Fatalf("exit code %d: %s", code, output)
	}
	if !isTrue(t, database+".copy", `SELECT (SELECT max(version_id) FROM mailq_format) = 2 AND min(token) = 1 FROM jobs`)() {
		t.Error("the first release could not use the copy, or would cancel its mail")
	}
}

// expectAsReleased checks that mailq answers and sends all that the release did. It may add fields and headers.
func expectAsReleased(t *testing.T, database string) *mailq {
	want, _ := readZipped(t, fixturePath(database, "observed.json"))
	got, m := observe(t, testedBinary(), database)
	expectAllOf(t, "", parse[any](response{t: t, body: string(want)}), got)
	return m
}

func expectAllOf(t *testing.T, path string, want, got any) {
	t.Helper()
	gotObject, isObject := got.(map[string]any)
	gotList, isList := got.([]any)
	if object, ok := want.(map[string]any); ok && isObject {
		for name, value := range object {
			expectAllOf(t, path+"/"+name, value, gotObject[name])
		}
	} else if list, ok := want.([]any); ok && isList && len(list) == len(gotList) {
		for i, value := range list {
			expectAllOf(t, fmt.Sprint(path, "/", i), value, gotList[i])
		}
	} else if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		t.Errorf("%s: got %.500v, but the release had %.500v", path, got, want)
	}
}

// observe runs a binary on a fixture until all its mail has gone, and returns what it answered, sent and posted.
func observe(t *testing.T, binary, database string) (any, *mailq) {
	relay, began := smtptest.Start(t, smtptest.Options{}), time.Now().Truncate(time.Second)
	app, toApp := withWebhooks(t)
	m := newMailq(t, via(relay), fixtureSettings(t, database), toApp)
	m.binary = binary
	m.start()

	stored := parse[emailList](m.admin("GET /emails?limit=100", "")).Data
	single, batch, bulk := keyedRequests(m)
	bulkID := parse[email](bulk.expect(http.StatusAccepted)).ID
	before := fields{
		"repeats": []any{parse[any](single), parse[any](batch), parse[any](bulk)},
		"statuses": []int{
			m.call(appKey, "POST /emails", plain("twice@example.org"), "Idempotency-Key", "single").status,
			m.call(appKey, "POST /emails/"+m.findByAddress("in-flight@example.org")+"/cancel", "").status,
			m.call(appKey, "GET /emails/"+m.findByAddress("other-app@example.org"), "").status,
		},
		"health": m.health(),
	}
	routes := []string{"/dead-letters", "/bulk/" + bulkID}
	for _, e := range stored {
		routes = append(routes, "/emails/"+e.ID)
	}
	m.note(before, append(routes, "/emails?limit=2&after="+stored[4].ID, "/emails?limit=2&before="+stored[4].ID))

	m.admin("PATCH /emails/"+m.findByAddress("scheduled@example.org"), `{"scheduled_at":"2026-06-01T00:00:00Z"}`)
	m.admin("POST /dead-letters/retry", `{"all":true}`)
	m.admin("POST /queue/flush", "")
	m.admin("POST /queue/resume", "")
	m.awaitBulk(bulkID, func(job bulkJob) bool { return job.Status == "done" })
	m.drain()
	testenv.Eventually(t, "the webhooks to go", isTrue(t, database, `SELECT count(*) = 0 FROM jobs`))
	after := fields{"rejected": m.admin("GET /bulk/"+bulkID+"/rejected.csv", "").body}
	m.note(after, routes)

	seen := fields{"before": before, "after": after, "sent": describeSent(t, relay, stored, began), "posted": describePosts(t, app, stored, began)}
	return withoutNewTimes(parse[any](response{t: t, body: seen.String()}), began), m
}

func (m *mailq) note(answers fields, routes []string) {
	for _, route := range routes {
		answers[route] = parse[any](m.admin("GET "+route, ""))
	}
}

// describeSent leaves out what differs from run to run: boundaries, and the identity of mail that is new.
func describeSent(t *testing.T, relay *smtptest.Server, stored []email, began time.Time) fields {
	sent := fields{"count": len(relay.Messages())}
	for _, message := range relay.Messages() {
		root := readMIME(t, message.Data).Root
		if date, _ := mail.ParseDate(message.Header("Date")); !date.Before(began) {
			root.Header.Del("Date")
		}
		if !slices.ContainsFunc(stored, func(e email) bool { return e.MessageID == message.Header("Message-ID") }) {
			root.Header.Del("Message-Id")
		}
		parts := []fields{}
		for _, part := range root.DepthMatchAll(func(*enmime.Part) bool { return true }) {
			described := fields{"content": string(part.Content)}
			if part.FileName != "" {
				described["content"] = fmt.Sprintf("SHA-256 %x", sha256.Sum256(part.Content))
			}
			for name, values := range part.Header {
				described[name], _, _ = strings.Cut(strings.Join(values, "\n"), "boundary=")
			}
			parts = append(parts, described)
		}
		sent[message.From+" to "+strings.Join(message.To, " ")] = parts
	}
	return sent
}

// describePosts has the webhooks about stored mail, with their ids if they were stored too.
func describePosts(t *testing.T, app *standIn, stored []email, began time.Time) fields {
	posted := fields{}
	for _, post := range app.received() {
		event, name := postedAs[webhookEvent](t, post), "new"
		if event.CreatedAt.Before(began) {
			name = post.header.Get("Webhook-Id")
		}
		for _, e := range stored {
			if e.ID == event.Data.EmailID {
				posted[fmt.Sprint(event.Type, " for ", e.ID, ": ", name)] = postedAs[any](t, post)
			}
		}
	}
	return posted
}

// withoutNewTimes blanks the times of this run, and the deadlines that loadFixture has moved.
func withoutNewTimes(value any, began time.Time) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutNewTimes(item, began)
		}
	case map[string]any:
		for name, field := range value {
			text, _ := withoutNewTimes(field, began).(string)
			if at, err := time.Parse(time.RFC3339, text); err == nil && (name == "next_attempt_at" || !at.Before(began) && at.Before(time.Now())) {
				value[name] = "a time"
			}
		}
	}
	return value
}
