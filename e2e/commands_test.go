package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestVersionAndHelpWorkWhateverTheSettings(t *testing.T) {
	t.Parallel()
	m := newMailq(t, settings{"WORKERS": "none"})
	if output := m.expectRun("version", 0, "mailq "); len(strings.Fields(output)) != 2 {
		t.Errorf("got %q", output)
	}
	m.expectRun("", 0, "Usage: mailq")
	if output, code := m.run("serv"); code == 0 || !strings.Contains(output, `"serve"`) {
		t.Errorf("a typo got exit code %d: %s", code, output)
	}
}

func TestHealthFollowsTheServer(t *testing.T) {
	t.Parallel()
	m := newMailq(t, nowhere, settings{"LISTEN": fmt.Sprint("127.0.0.1:", testenv.FreePort(t))}).start()
	m.expectRun("health", 0, "ok")
	m.stop()
	m.expectRun("health", 1, "not healthy")
	m.settings["LISTEN"] = "localhost"
	m.expectRun("health", 1, "MAILQ_LISTEN")
}

func TestSIGHUPRereadsTemplatesKeysAndThePasswordUnlessAnyIsBroken(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Auth: []string{"PLAIN"}, Script: func(step smtptest.Step) (reply smtptest.Reply) {
		if step.Stage == smtptest.AUTH && step.Credentials.Secret != "new" {
			reply.Line = "535 5.7.8 Bad credentials"
		}
		return reply
	}})
	folder, keys, password := t.TempDir(), fileHolding(t, "other:"+otherKey), fileHolding(t, "old")
	subject := filepath.Join(folder, "note", "subject.txt")
	overwriteFile(t, subject, "Old")
	overwriteFile(t, filepath.Join(folder, "note", "body.html"), "<p>Hi</p>")
	m := serve(t, relay, settings{"TEMPLATES": folder, "API_KEYS": "", "API_KEYS_FILE": keys, "SMTP_USERNAME": "app", "SMTP_PASSWORD_FILE": password})
	note := fields{"to": "ana@example.org", "template": fields{"id": "note"}}.String()

	overwriteFile(t, keys, "app:"+appKey)
	overwriteFile(t, password, "new")
	overwriteFile(t, subject, "{{ broken")
	m.hangUp("not reloaded")
	m.call(appKey, "POST /emails", note).expect(http.StatusForbidden)
	m.call(otherKey, "POST /emails", note).expect(http.StatusAccepted)

	overwriteFile(t, subject, "New")
	m.hangUp("reloaded templates")
	m.call(otherKey, "POST /emails", note).expect(http.StatusForbidden)
	relay.Wait(1)

	overwriteFile(t, keys, "\n") // as when it is caught half written
	m.hangUp("not reloaded")
	m.send(note)
	if got := relay.Wait(2); got[0].Subject() != "Old" || got[1].Subject() != "New" {
		t.Errorf("the subjects are %q and %q", got[0].Subject(), got[1].Subject())
	}
}

func TestSIGTERMLetsASendInFlightFinish(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m, stall := serve(t, relay), standStill(t, relay, smtptest.Dot, smtptest.Reply{})
	id := m.send(plain("ana@example.org"))
	stall.waitFor(1)
	m.signal(syscall.SIGTERM)
	testenv.Eventually(t, "the API to close", func() bool { return m.call("", "GET /health", "").status == 0 })
	stall.end()
	<-m.exited
	code := m.process.ProcessState.ExitCode()
	relay.Down()
	if event := m.start().email(id).LastEvent; code != 0 || event != "sent" || len(relay.Messages()) != 1 {
		t.Errorf("exit code %d; the email is %s, and the relay has %d", code, event, len(relay.Messages()))
	}
}

func TestTheSQLiteFileIsPrivateAndTakesOneProcess(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"DATABASE": testenv.SQLite(t)})
	m.expectRun("serve", 1, "in use by another mailq")
	m.waitFor(m.send(plain("ana@example.org")), "sent")
	m.expectRun("backup "+m.settings["DATABASE"]+".copy", 0)
	for _, suffix := range []string{"", "-wal", "-shm", ".copy"} {
		if info, err := os.Stat(m.settings["DATABASE"] + suffix); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("mailq.db%s: %v, %v", suffix, info, err)
		}
	}
}

func TestLogsHoldNoSubjectsBodiesVariablesOrKeys(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Auth: []string{"LOGIN"}})
	m := serve(t, relay, submissionOn, settings{"LOG_LEVEL": "debug", "MAX_ATTEMPTS": "2", "SMTP_USERNAME": "app", "SMTP_PASSWORD": hush})
	for _, line := range []string{"", "452 4.3.4 Too big for now", "552 5.3.4 Too big"} {
		relay.SetScript(replyingAt(smtptest.Dot, smtptest.Reply{Line: line}))
		m.send(plain("ana@example.org", fields{"subject": hush, "text": hush}))
		m.send(fields{"to": "ana@example.org", "template": fields{"id": "login-code", "variables": fields{"code": hush}}}.String())
		m.submitter("").send("Subject: hush\r\n\r\nhush\r\n", 250)
		m.drain()
	}
	m.call(hush, "POST /emails?key="+hush, "").expect(http.StatusForbidden)
	m.call(appKey, "POST /emails", `{"subject":"hush"`).expect(http.StatusUnprocessableEntity)
	m.stop()
	if log := m.log(); strings.Contains(log, hush) || strings.Contains(log, "key-for-the-tests") || strings.Count(log, "dead letter") != 6 {
		t.Errorf("want six dead letters and nothing private in:\n%s", log)
	}
}

func TestDeletingTheLockFileLetsNoSecondProcessIn(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	database := m.settings["DATABASE"]
	m.waitFor(m.send(plain("ana@example.org")), "sent")
	must(t, os.Remove(database+".lock"))
	m.expectRun("check", 0)
	m.expectRun("backup "+database+".copy", 0)
	m.expectRun("serve", 1, "in use by another mailq")
	// Had the server lost SQLite's own locks, the backup would have taken itself for the last user, and removed the log.
	if _, err := os.Stat(database + "-wal"); err != nil {
		t.Error(err)
	}
	m.waitFor(m.send(plain("ana@example.org")), "sent")
}
