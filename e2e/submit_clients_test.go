package e2e

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jhillyerd/enmime/v2"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

var receivedHeader = regexp.MustCompile(`^Received: from \S+ \(\[127\.0\.0\.1\]\)\s+by\s+mailq\s+with\s+(ESMTPS?A);[^:]+:\d\d:\d\d\s+\S+\r\n`)

// asSubmitted returns a message without the Received header that it must begin with.
func asSubmitted(t *testing.T, message smtptest.Message, protocol string) []byte {
	t.Helper()
	received := receivedHeader.FindSubmatch(message.Data)
	if received == nil || string(received[1]) != protocol {
		t.Fatalf("want a Received header with %s first: %.300s", protocol, message.Data)
	}
	return message.Data[len(received[0]):]
}

// Django sends its message twice, like node/nodemailer.js.
const djangoScript = `
import sys, django
from django.conf import settings
from django.core.mail import EmailMultiAlternatives
address, key, file = sys.argv[1:]
host, port = address.split(":")
settings.configure(EMAIL_HOST=host, EMAIL_PORT=int(port), EMAIL_HOST_USER="app", EMAIL_HOST_PASSWORD=key)
html = sys.stdin.read()
for _ in range(2):
    mail = EmailMultiAlternatives("Grüße", "Grüße", "Zoë <app@example.com>", ["ana@example.org"], bcc=["audit@example.org"],
                                  headers={"Resend-Idempotency-Key": "order/1"})
    mail.attach_alternative(html, "text/html")
    mail.attach_file(file)
    assert mail.send() == 1
`

func TestNodemailerAndDjangoSubmitOnceToARelayWithout8BITMIME(t *testing.T) {
	t.Parallel()
	html := strings.Repeat("<p>Grüße</p>", 200)
	file, content := noiseFile(t)
	with, caFile := submissionWithTLS(t)
	for name, send := range map[string]func(*testing.T, *mailq){
		"Nodemailer": func(t *testing.T, m *mailq) {
			ids := queuedAs.FindAllString(runNode(t, "nodemailer.js", html, m.smtpAddress(), caFile, appKey, file), -1)
			if len(ids) != 2 || ids[0] != ids[1] {
				t.Errorf("the replies were %q", ids)
			}
		},
		"Django": func(t *testing.T, m *mailq) {
			command := exec.Command(testenv.Python(t, "django"), "-X", "utf8", "-c", djangoScript, m.smtpAddress(), appKey, file)
			command.Stdin = strings.NewReader(html)
			if output, err := command.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			relay := smtptest.Start(t, smtptest.Options{NoExtensions: true})
			m := serve(t, relay, with)
			send(t, m)
			if m.drain(); len(relay.Messages()) != 1 {
				t.Fatalf("%d messages arrived", len(relay.Messages()))
			}
			got := relay.Messages()[0]
			expectSoleAttachment(t, got, content)
			parsed, _ := enmime.ReadEnvelope(bytes.NewReader(got.Data))
			if parsed.HTML != html || parsed.Text != "Grüße" || got.Subject() != "Grüße" || !slices.Equal(got.To, []string{"ana@example.org", "audit@example.org"}) ||
				regexp.MustCompile(`(?i)[^\x00-\x7f]|audit@|idempotency`).Match(got.Data) {
				t.Errorf("to %v:\n%.1500s", got.To, got.Data)
			}
			if from := parse[emailList](m.admin("GET /emails", "")).Data[0].From; from != "Zoë <app@example.com>" {
				t.Errorf("it is shown as from %s", from)
			}
		})
	}
}

func TestASubmissionsKeyHoldsForItsOwnMessageAndUTF8HeadersAreDeclared(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, submissionOn)
	s, header := m.submitter(""), "Resend-Idempotency-Key: code/1\r\nSubject: Grüße\r\n\r\n"
	first := s.send(header+"1234\r\n", 250)
	if again := s.send("Date: later\r\n"+header+"1234\r\n", 250); again != first {
		t.Errorf("%s, and then %s", first, again)
	}
	if reply := s.send(header+"5678\r\n", 554); !strings.Contains(reply, "already used") {
		t.Errorf("another message got %s", reply)
	}
	m.drain()
	if got := relay.Messages(); len(got) != 1 || !slices.Contains(got[0].Params, "SMTPUTF8") || got[0].Header("From") != "app@example.com" {
		t.Errorf("the relay has %+v", got)
	}
}
