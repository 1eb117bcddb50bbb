package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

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
		// A TLS port hangs up like this, once it has waited long enough for a handshake.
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

func TestCheckDialsNoRelayOnceASettingOfOneIsInvalid(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	named := settings{"SMTP_HOST": "", "RELAYS": "main", "RELAY_MAIN_HOST": relay.Host(), "RELAY_MAIN_PORT": fmt.Sprint(relay.Port())}
	for _, wrong := range [][]settings{
		{{"SMTP_TLS": "yes"}}, {{"SMTP_USERNAME": "app", "SMTP_PASSWORD_FILE": "/no/such/file"}}, {named, {"RELAY_MAIN_RATE": "fast"}},
	} {
		newMailq(t, append([]settings{via(relay)}, wrong...)...).expectRun("check", 1, "FAIL  settings", "skip  relays")
	}
	if dialed := relay.Connections().Total; dialed > 0 {
		t.Errorf("the relay was dialed %d times", dialed)
	}
	newMailq(t, via(relay), settings{"WORKERS": "0"}).expectRun("check", 1, "ok    relay")
}

func (m *mailq) expectCheckToFail(mention string) {
	m.t.Helper()
	if output, code := m.run("check"); code == 0 || !strings.Contains(output, "FAIL  database") || !strings.Contains(output, mention) {
		m.t.Errorf("exit code %d, want a failure that mentions %q:\n%s", code, mention, output)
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
