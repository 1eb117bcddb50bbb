package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// hangUp is SIGHUP. It returns when the log has said outcome once more.
func (m *mailq) hangUp(outcome string) {
	m.t.Helper()
	before := strings.Count(m.log(), outcome)
	m.signal(syscall.SIGHUP)
	testenv.Eventually(m.t, "the log to say "+outcome, func() bool { return strings.Count(m.log(), outcome) > before })
}

func replyingAt(stage smtptest.Stage, reply smtptest.Reply) smtptest.Script {
	return func(step smtptest.Step) smtptest.Reply {
		if step.Stage == stage {
			return reply
		}
		return smtptest.Reply{}
	}
}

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
	m := newMailq(t, nowhere).start()
	m.settings["LISTEN"] = strings.TrimPrefix(m.url, "http://")
	m.expectRun("health", 0, "ok")
	m.stop()
	m.expectRun("health", 1, "not healthy")
	m.settings["LISTEN"] = "localhost"
	m.expectRun("health", 1, "MAILQ_LISTEN")
}

func TestDevTouchesNoRealRelayOrDatabase(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := dev(t, via(relay), settings{
		"RELAYS": "ses", "SMTP_PASSWORD_FILE": "/no/such/file", "SMTP_TLS": "wrong", "FROM": "mine@example.com", "RETRY_MIN": "", "RETRY_MAX": "50ms",
	})
	sent := m.waitFor(m.send(plain("ana@example.org")), "sent")
	m.stop()
	if _, err := os.Stat(m.settings["DATABASE"]); err == nil || relay.Connections().Total > 0 || sent.From != "mine@example.com" {
		t.Errorf("the database: %v; the relay: %+v; sent from %s", err, relay.Connections(), sent.From)
	}
	if left, _ := os.ReadDir(m.process.Dir); len(left) > 0 || strings.Contains(m.log(), adminKey) {
		t.Errorf("it left %v, and printed:\n%s", left, m.log())
	}
}

func TestCheckSaysWhatToFixAboutARelay(t *testing.T) {
	t.Parallel()
	signIn := settings{"SMTP_USERNAME": "app", "SMTP_PASSWORD": hush}
	for advice, test := range map[string]struct {
		relay smtptest.Options
		with  settings
	}{
		"check MAILQ_SMTP_HOST, MAILQ_SMTP_PORT": {with: nowhere},
		"set MAILQ_SMTP_TLS to starttls":         {with: settings{"SMTP_TLS": "tls"}},
		"does not offer STARTTLS":                {with: settings{"SMTP_TLS": "starttls"}},
		// So a TLS port ends its wait for a handshake, only sooner.
		"set MAILQ_SMTP_TLS to tls":           {relay: smtptest.Options{Script: replyingAt(smtptest.Greeting, smtptest.Reply{HangUp: true})}},
		"name its file in MAILQ_SMTP_CA_FILE": {smtptest.Options{STARTTLS: true}, settings{"SMTP_TLS": "starttls"}},
		"The relay wants OAuth":               {smtptest.Options{Auth: []string{"XOAUTH2"}}, signIn},
		"Check MAILQ_SMTP_USERNAME and MAILQ_SMTP_PASSWORD": {
			smtptest.Options{Auth: []string{"PLAIN"}, Script: replyingAt(smtptest.AUTH, smtptest.Reply{Line: "535 5.7.8 Bad credentials"})}, signIn,
		},
	} {
		relay := smtptest.Start(t, test.relay)
		if test.with["SMTP_TLS"] == "tls" { // the scripted relay would take a handshake for a broken command
			m := dev(t, submissionOn)
			test.with["SMTP_PORT"] = strings.TrimPrefix(m.smtpAddress(), "127.0.0.1:")
		}
		newMailq(t, via(relay), test.with).expectRun("check", 1, "FAIL  relay", advice)
	}
}

func TestCheckSendsATestBesideARunningServerAndLeavesItsMailAlone(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{ImplicitTLS: true})
	m := serve(t, relay, settings{"SMTP_TLS": "tls", "SMTP_CA_FILE": relay.CAFile()})
	m.admin("POST /queue/pause", "")
	held := m.send(plain("held@example.org"))

	m.expectRun("check --to ana@example.org", 0, "ok    database", "ok    test email")
	if got := relay.Messages(); len(got) != 1 || got[0].To[0] != "ana@example.org" {
		t.Errorf("the relay has %v", got)
	}
	m.expectRun("check --to ana", 1, "is not an email address")
	m.admin("POST /queue/resume", "")
	m.waitFor(held, "sent")

	relay.SetScript(replyingAt(smtptest.RCPT, smtptest.Reply{Line: "550 5.1.1 No such user"}))
	m.expectRun("check --to ana@example.org", 1, "No such user")
	m.settings["FROM"] = ""
	m.expectRun("check --to ana@example.org", 1, "MAILQ_FROM")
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
	atDot, answer := make(chan struct{}, 2), make(chan struct{})
	relay := smtptest.Start(t, smtptest.Options{Script: func(step smtptest.Step) smtptest.Reply {
		if step.Stage == smtptest.Dot {
			atDot <- struct{}{}
			<-answer
		}
		return smtptest.Reply{}
	}})
	m := serve(t, relay)
	id := m.send(plain("ana@example.org"))
	<-atDot
	m.signal(syscall.SIGTERM)
	testenv.Eventually(t, "the API to close", func() bool { return m.call("", "GET /health", "").status == 0 })
	close(answer)
	<-m.exited
	code := m.process.ProcessState.ExitCode()
	relay.Down()
	if event := m.start().email(id).LastEvent; code != 0 || event != "sent" || len(relay.Messages()) != 1 {
		t.Errorf("exit code %d; the email is %s, and the relay has %d", code, event, len(relay.Messages()))
	}
}

func TestTheSQLiteFileIsPrivateAndTakesOneProcess(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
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
