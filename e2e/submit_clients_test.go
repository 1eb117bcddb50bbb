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

func TestSwaksSubmitsAnAttachmentButOnlyWithAKeyThatMaySend(t *testing.T) {
	t.Parallel()
	program, relay := testenv.Program(t, "swaks"), smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, submissionOn, settings{"METRICS_KEY": "metrics-key-for-the-tests"})
	file, content := noiseFile(t)
	swaks := func(auth ...string) string {
		args := []string{"--server", m.smtpAddress(), "--from", "app@example.com", "--to", "ana@example.org", "--attach", "@" + file}
		output, _ := exec.Command(program, append(args, auth...)...).CombinedOutput()
		return string(output)
	}
	if output := swaks(); !strings.Contains(output, "<** 530 ") {
		t.Errorf("without AUTH: %.2000s", output)
	}
	if output := swaks("--auth", "PLAIN", "-au", "app", "-ap", "metrics-key-for-the-tests"); !strings.Contains(output, "<** 535 ") {
		t.Errorf("with the metrics key: %.2000s", output)
	}
	for i, mechanism := range []string{"PLAIN", "LOGIN"} {
		transcript := swaks("--auth", mechanism, "-au", "app", "-ap", appKey)
		message := relay.Wait(i + 1)[i]
		expectSoleAttachment(t, message, content)
		_, sent, _ := strings.Cut(transcript, "<-  354 ")
		_, sent, _ = strings.Cut(sent, "\n -> ")
		sent, _, _ = strings.Cut(strings.NewReplacer("\r", "", "\n -> ", "\r\n").Replace(strings.ReplaceAll(sent, "\r", "")), ".\n<-  250 ")
		if string(asSubmitted(t, message, "ESMTPA")) != sent {
			t.Errorf("%s: swaks sent %d bytes, and %d others arrived", mechanism, len(sent), len(message.Data))
		}
	}
	if m.drain(); len(relay.Messages()) != 2 {
		t.Errorf("%d messages arrived", len(relay.Messages()))
	}
}

func TestPythonSubmitsOverSTARTTLSAndTheMessageArrivesByteForByte(t *testing.T) {
	t.Parallel()
	const script = `
import email.message, email.policy, email.utils, smtplib, ssl, sys
address, ca, key, file = sys.argv[1:]
message = email.message.EmailMessage(email.policy.SMTP)
message["From"], message["To"], message["Subject"] = "app@example.com", "ana@example.org", "Grüße"
message["Date"], message["Message-ID"] = email.utils.formatdate(), "<1@example.com>"
message.set_content("Grüße \n.\n..two dots\n\n")
message.add_attachment(open(file, "rb").read(), "application", "octet-stream", filename="noise.bin")
raw = message.as_bytes()
with smtplib.SMTP(*address.split(":"), local_hostname="app") as smtp:
    smtp._host = "localhost"
    smtp.starttls(context=ssl.create_default_context(cafile=ca))
    try:
        smtp.sendmail("app@example.com", "ana@example.org", raw)
        sys.exit("taken without AUTH")
    except smtplib.SMTPSenderRefused:
        smtp.login("app", key)
    smtp.sendmail("app@example.com", "ana@example.org", raw)
sys.stdout.buffer.write(raw)
`
	python, relay := testenv.Program(t, "python3"), smtptest.Start(t, smtptest.Options{})
	with, caFile := submissionWithTLS(t)
	file, content := noiseFile(t)
	sent, err := exec.Command(python, "-c", script, serve(t, relay, with).smtpAddress(), caFile, appKey, file).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, sent)
	}
	message := relay.Wait(1)[0]
	if expectSoleAttachment(t, message, content); !bytes.Equal(asSubmitted(t, message, "ESMTPSA"), sent) {
		t.Errorf("sent:\n%.800s\narrived:\n%.800s", sent, message.Data)
	}
}
