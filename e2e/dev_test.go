package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestTheCurlLinesThatDevPrintsSendAndReadAnEmail(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	m := dev(t, settings{"ADMIN_KEY": "", "API_KEYS": "", "FROM": ""})
	var printed []byte
	for _, line := range regexp.MustCompile(`curl .*`).FindAllString(m.log(), -1) {
		output, err := exec.Command("sh", "-c", line+` --silent --noproxy '*' --write-out 'status %{http_code}'`).Output()
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		printed = append(printed, output...)
	}
	for _, want := range []string{"status 202", `"subject":"Confirm your email address"`, `"links":["https://example.com/confirm?token=123"]`} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("no %s in %s", want, printed)
		}
	}
	m.stop()
}

func TestDevTouchesNoRealRelayOrDatabase(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := dev(t, via(relay), settings{
		"DATABASE": testenv.SQLite(t), "RELAYS": "ses", "SMTP_PASSWORD_FILE": "/no/such/file", "SMTP_TLS": "wrong", "FROM": "mine@example.com", "RETRY_MIN": "", "RETRY_MAX": "50ms",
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

func TestDevTakesSubmissionsIntoItsInbox(t *testing.T) {
	t.Parallel()
	m := dev(t, submissionOn)
	m.submitter("").send("Subject: Over SMTP\r\n\r\nHi\r\n", 250)
	if found := m.admin("GET /inbox?wait=30s", "").body; !strings.Contains(found, `"subject":"Over SMTP"`) {
		t.Errorf("the inbox has %s", found)
	}
	m.stop()
}

func TestDevBouncesComplainsAndDeliversByTheAddress(t *testing.T) {
	t.Parallel()
	m := dev(t)
	plainID := m.send(plain("ada@example.org"))
	for to, event := range map[string]string{"Bounce1@example.org": "bounced", "complainer@example.org": "complained", "delivered@example.org": "delivered"} {
		m.waitFor(m.send(plain(to)), event)
	}
	m.waitFor(m.send(plain("bounce1@example.org")), "suppressed")
	m.waitFor(plainID, "sent")
}
