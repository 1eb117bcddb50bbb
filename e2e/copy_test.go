package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// expectSameCounts compares every table of a SQLite database with its copy.
func expectSameCounts(t *testing.T, source, target string) {
	t.Helper()
	from, to := direct(t, source), direct(t, target)
	tables, err := from.Query(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'parts')`)
	must(t, err)
	defer tables.Close()
	rows := 0
	for tables.Next() {
		var table string
		var want, got int
		must(t, tables.Scan(&table))
		must(t, from.QueryRow(`SELECT count(*) FROM `+table).Scan(&want))
		if must(t, to.QueryRow(`SELECT count(*) FROM `+table).Scan(&got)); got != want {
			t.Errorf("%s has %d rows, want %d", table, got, want)
		}
		rows += got
	}
	if must(t, tables.Err()); rows == 0 {
		t.Error("no row was compared")
	}
}

func TestCopyTakesEveryIDCountKeyAndWaitingMailToPostgres(t *testing.T) {
	t.Parallel()
	target, relay := testenv.Postgres(t), smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"WORKERS": "1"})
	source := m.settings["DATABASE"]
	keyed := func() string {
		return parse[email](m.call(appKey, "POST /emails", plain("once@example.org"), "Idempotency-Key", "order/1").expect(http.StatusAccepted)).ID
	}
	sent := m.waitFor(keyed(), "sent").ID
	relay.SetScript(replyingAt(smtptest.RCPT, smtptest.Reply{Line: "550 5.1.1 No such user"}))
	dead := m.waitFor(m.send(plain("gone@example.org")), "failed").ID
	scheduled := m.send(plain("later@example.org", fields{"scheduled_at": "in 1 hour"}))
	stall, file := standStill(t, relay, smtptest.MAIL, smtptest.Reply{}), noise(2<<20)
	inFlight := m.send(plain("large@example.org", fields{"attachments": []fields{{"filename": "a.bin", "content": base64.StdEncoding.EncodeToString(file)}}}))
	stall.waitFor(1)
	token := parse[struct{ Token string }](m.call(adminKey, "POST /api-keys", `{"name":"app"}`).expect(http.StatusCreated)).Token
	m.call(adminKey, "POST /domains", `{"name":"example.net"}`).expect(http.StatusCreated)
	shown := func() (all string) {
		for _, route := range []string{"/emails/" + sent, "/emails/" + dead, "/emails/" + scheduled, "/dead-letters", "/domains"} {
			all += m.admin("GET "+route, "").body
		}
		return all
	}
	before := shown()

	m.expectRun("copy "+target, 1, "stop it first")
	m.kill()
	m.expectRun("copy mysql://app:"+hush+"@localhost/mailq", 1, "postgres://")
	must(t, os.Rename(source+"-files", source+"-moved"))
	m.expectRun("copy "+target, 1, "-files", "is missing")
	must(t, os.Rename(source+"-moved", source+"-files"))
	execute(t, source, `CREATE TABLE notes (note)`) // it comes last, so all else has been written by then
	m.expectRun("copy "+target, 1, "nothing was copied", "notes")
	execute(t, source, `DROP TABLE notes`)
	m.expectRun("copy "+target, 0, "4 messages")
	m.expectRun("copy "+target, 1, "not empty")
	expectSameCounts(t, source, target)
	if !m.start().health().Paused {
		t.Error("the original would send its mail too")
	}
	m.stop()
	must(t, os.RemoveAll(source+"-files"))

	relay = smtptest.Start(t, smtptest.Options{})
	m = serve(t, relay, settings{"DATABASE": target})
	m.waitFor(inFlight, "sent")
	expectSoleAttachment(t, relay.Wait(1)[0], file)
	if after := shown(); after != before || keyed() != sent {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	if health := m.drain(); health.Scheduled != 1 || health.Dead != 1 || len(relay.Messages()) != 1 {
		t.Errorf("%+v, and %d messages went out", health, len(relay.Messages()))
	}
	m.call(token, "POST /emails/"+scheduled+"/cancel", "").expect(http.StatusOK)
	m.expectRun("copy "+target, 1, "PostgreSQL already")
}

func TestACopyOfTheFirstReleasesDatabaseAnswersAndSendsTheSame(t *testing.T) {
	t.Parallel()
	target, m := testenv.Postgres(t), newMailq(t)
	source := m.settings["DATABASE"]
	loadFixture(t, source)
	m.expectRun("copy "+target, 0)
	want, _ := readZipped(t, fixturePath(source, "observed.json"))
	got, _ := observe(t, testedBinary(), target)
	expectAllOf(t, "", parse[any](response{t: t, body: string(want)}), got)
}
