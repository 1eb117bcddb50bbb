package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// fixtures holds a database of each kind that the first release wrote, and what that release went on to do with it.
const fixtures = "testdata/format2"

var releasedBinary = flag.String("record-fixtures", "", "a mailq of format 2, with which to write "+fixtures+" anew")

// fixtureSettings keep old mail for good, and the bulk job waiting for room.
func fixtureSettings(t *testing.T, database string) settings {
	templates, err := filepath.Abs(filepath.Join(fixtures, "templates"))
	must(t, err)
	return settings{
		"DATABASE": database, "TEMPLATES": templates, "QUEUE_LIMIT": "50", "RETRY_MIN": "1h", "RETRY_MAX": "1h",
		"KEEP_BODIES": "36500d", "KEEP_HISTORY": "36500d",
	}
}

func fixturePath(database, name string) string {
	if store.IsPostgres(database) {
		return filepath.Join(fixtures, "postgres-"+name+".gz")
	}
	return filepath.Join(fixtures, "sqlite-"+name+".gz")
}

func readZipped(t *testing.T, path string) (content []byte, written time.Time) {
	unzipped, err := gzip.NewReader(strings.NewReader(contentOf(t, path)))
	must(t, err)
	content, err = io.ReadAll(unzipped)
	must(t, err)
	return content, unzipped.ModTime
}

func writeZipped(t *testing.T, path string, content []byte) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	zipper.ModTime = time.Now()
	_, _ = zipper.Write(content) // writes to memory cannot fail
	_ = zipper.Close()
	must(t, os.WriteFile(path, zipped.Bytes(), 0o644))
}

// loadFixture fills an empty database, and moves its deadlines on by the time that has passed since it was written.
func loadFixture(t *testing.T, database string) {
	content, written := readZipped(t, fixturePath(database, "database"))
	if store.IsPostgres(database) {
		execute(t, database, string(content))
	} else {
		must(t, os.WriteFile(database, content, 0o600))
	}
	execute(t, database, fmt.Sprintf(`UPDATE idempotency_keys SET created_at = created_at + %d;
		UPDATE jobs SET due_at = due_at + %[1]d, fresh_at = fresh_at + %[1]d, lease_until = 0;
		UPDATE jobs SET expires_at = expires_at + %[1]d WHERE expires_at > 0;
		UPDATE bulk_jobs SET lease_until = 0`, time.Since(written.Add(time.Second)).Microseconds()))
}

func saveFixture(t *testing.T, database string) {
	var content []byte
	if store.IsPostgres(database) {
		dump, err := exec.Command(testenv.Program(t, "pg_dump"), "--inserts", "--no-owner", "--no-privileges", database).Output()
		must(t, err)
		content = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(dump, nil) // only psql knows these
	} else {
		execute(t, database, `PRAGMA wal_checkpoint(TRUNCATE)`)
		content = []byte(contentOf(t, database))
	}
	writeZipped(t, fixturePath(database, "database"), content)
}

func invoice(name string) fields {
	return fields{"subject": nil, "text": nil, "template": fields{"id": "invoice", "variables": fields{"name": name, "total": 1234.5}}}
}

// keyedRequests have an idempotency key each, and so can be repeated.
func keyedRequests(m *mailq) (single, batch, bulk response) {
	single = m.call(appKey, "POST /emails", plain("once@example.org"), "Idempotency-Key", "single")
	batch = m.call(appKey, "POST /emails/batch", "["+plain("batch@example.org")+","+plain("not an address")+"]",
		"Idempotency-Key", "batch", "X-Batch-Validation", "permissive")
	var list strings.Builder
	list.WriteString("email,name\nnot an address,Nobody\n")
	for row := range 20 {
		fmt.Fprintf(&list, "row%d@example.org,Row %[1]d\n", row)
	}
	body, contentType := bulkForm(list.String()+"row0@example.org,Again\n", "email",
		fields{"template": fields{"id": "invoice"}, "attachments": []fields{{"filename": "terms.bin", "content": everyByte()}}}.String())
	return single, batch, m.call(appKey, "POST /bulk", body, "Content-Type", contentType, "Idempotency-Key", "bulk")
}

// writeFixture leaves mail of every kind in every state, and ends in a kill.
func writeFixture(t *testing.T, database string) {
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"dead": "550 5.1.1 No such user", "delayed": fullForNow})})
	app, toApp := withWebhooks(t)
	app.answerWith(answering(http.StatusInternalServerError, ""))
	m := newMailq(t, via(relay), fixtureSettings(t, database), toApp, submissionOn)
	m.binary = *releasedBinary
	m.start()

	m.waitFor(m.send(plain("sent@example.org", invoice("Sam"))), "sent")
	m.waitFor(m.send(plain("dead@example.org", fields{"cc": "spared@example.org"})), "failed")
	m.waitFor(m.send(plain("delayed@example.org", invoice("Dee"))), "delivery_delayed")
	m.waitFor(m.send(plain("partly@example.org", fields{"cc": "delayed-cc@example.org"})), "delivery_delayed")
	done := m.acceptBulk("email,name\ndone@example.org,Dot\n", `{"template": {"id": "invoice"}}`)
	m.expectBulk(done, bulkJob{Status: "done", Rows: 1, Queued: 1, Sent: 1})
	stall := standStill(t, relay, smtptest.Dot, smtptest.Reply{})
	m.send(plain("in-flight@example.org"))
	stall.waitFor(1)

	m.admin("POST /queue/pause", "")
	m.admin("POST /emails/"+m.send(plain("canceled@example.org"))+"/cancel", "")
	m.send(plain("scheduled@example.org", invoice("Sky"), fields{"scheduled_at": "in 300 days", "expires_in": "2d"}))
	m.send(plain("template@example.org", invoice("Jürgen & <Co>"), fields{"locale": "de-AT"}))
	m.send(plain("Zoë <inline@example.org>", fields{
		"from": "Shop <shop@example.com>", "cc": "cc@example.org", "bcc": "bcc@example.org", "reply_to": "help@example.com",
		"subject": "Grüße 🎉", "text": nil, "html": `<h1>Grüße</h1><img src="cid:logo">`, "priority": "high", "expires_in": "2d",
		"headers": fields{"X-Order": "7"}, "tags": []fields{{"name": "order", "value": "7"}},
		"attachments": []fields{
			{"filename": "logo.png", "content": everyByte(), "content_id": "logo"},
			{"filename": "Größe.bin", "content": bytes.Repeat(everyByte(), 2500)},
		},
	}))
	m.sendAs(otherKey, plain("other-app@example.org"))
	m.submitter("").send("From: app@example.com\r\nTo: ana@example.org\r\nSubject: Over SMTP\r\nX-Kept: as it  came\r\n\r\n..A dot\r\n", 250)
	_, _, bulk := keyedRequests(m)
	m.awaitBulk(parse[email](bulk.expect(http.StatusAccepted)).ID, func(job bulkJob) bool { return job.Queued > 0 })
	m.kill()
	saveFixture(t, database)
}

// recordFixture writes a database, and then what the same binary does with a copy.
func recordFixture(t *testing.T, database string) {
	original := filepath.Join(t.TempDir(), "original.db")
	if store.IsPostgres(database) {
		original = testenv.Postgres(t)
	}
	writeFixture(t, original)
	time.Sleep(time.Second) // stored mail is told from new by its Date header, which has whole seconds
	loadFixture(t, database)
	seen, _ := observe(t, *releasedBinary, database)
	encoded, err := json.MarshalIndent(seen, "", " ")
	must(t, err)
	writeZipped(t, fixturePath(database, "observed.json"), encoded)
}
