package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/smtp"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jhillyerd/enmime/v2"

	"mailq/internal/testenv/smtptest"
)

var (
	submissionOn      = settings{"SUBMIT_LISTEN": "127.0.0.1:0"}
	submissionAddress = regexp.MustCompile(`"msg":"taking mail over SMTP","address":"([^"]+)"`)
	queuedAs          = regexp.MustCompile(`queued as (\S+)`)
)

func (m *mailq) smtpAddress() string { return submissionAddress.FindStringSubmatch(m.log())[1] }

func submissionWithTLS(t *testing.T) (with settings, caFile string) {
	files, caFile := httpsOn(t)
	return settings{"SUBMIT_LISTEN": "127.0.0.1:0", "SUBMIT_CERT_FILE": files["TLS_CERT_FILE"], "SUBMIT_KEY_FILE": files["TLS_KEY_FILE"]}, caFile
}

// A submitter is an app that has signed in over SMTP.
type submitter struct {
	t *testing.T
	*smtp.Client
}

// submitter uses STARTTLS if it is given an authority.
func (m *mailq) submitter(caFile string) submitter {
	m.t.Helper()
	c, err := smtp.NewClient(connect(m.t, m.smtpAddress()), "localhost")
	if err == nil && caFile != "" {
		err = c.StartTLS(trusting(m.t, caFile))
	}
	if err == nil {
		err = c.Auth(smtp.PlainAuth("", "anyone", appKey, "localhost"))
	}
	must(m.t, err)
	return submitter{m.t, c}
}

// say sends text as it is, and checks the codes of the replies. It returns the last one's text.
func (s submitter) say(text string, codes ...int) (reply string) {
	s.t.Helper()
	_, _ = io.WriteString(s.Text.W, text)
	err := s.Text.W.Flush()
	for _, code := range codes {
		if err == nil {
			_, reply, err = s.Text.ReadResponse(code)
		}
	}
	if err != nil {
		s.t.Fatalf("want replies %v to %.80q: %v", codes, text, err)
	}
	return reply
}

const submittedEnvelope = "MAIL FROM:<app@example.com>\r\nRCPT TO:<ana@example.org>\r\n"

func (s submitter) send(message string, code int) (reply string) {
	s.t.Helper()
	s.say(submittedEnvelope+"DATA\r\n", 250, 250, 354)
	return s.say(message+".\r\n", code)
}

func expectSoleAttachment(t *testing.T, message smtptest.Message, want []byte) {
	t.Helper()
	parsed, err := enmime.ReadEnvelope(bytes.NewReader(message.Data))
	if err != nil || len(parsed.Attachments) != 1 || !bytes.Equal(parsed.Attachments[0].Content, want) {
		t.Errorf("the attachment did not arrive as it was sent (%v): %.600s", err, message.Data)
	}
}

func TestSubmittedMailIsOnDiskAt250AndBelongsToItsKey(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	relay.Down()
	m := serve(t, relay, submissionOn)
	s := m.submitter("")
	s.say("MAIL FROM:<bounces@example.com>\r\nRCPT TO:<ana@example.org>\r\nRCPT TO:<hidden@example.org>\r\nDATA\r\n", 250, 250, 250, 354)
	reply := s.say("From: app@example.com\r\nTo: ana@example.org\r\nBcc: hidden@example.org\r\nX-Mailq-Priority: high\r\n\r\nHi\r\n.\r\n", 250)
	m.kill()
	relay.Up()
	m.start()

	got := relay.Wait(1)[0]
	if got.From != "bounces@example.com" || !slices.Equal(got.To, []string{"ana@example.org", "hidden@example.org"}) ||
		got.Header("Date") == "" || got.Header("Message-ID") == "" || got.Header("Bcc")+got.Header("X-Mailq-Priority") != "" {
		t.Errorf("from %s to %v:\n%s", got.From, got.To, got.Data)
	}
	route := "GET /emails/" + queuedAs.FindStringSubmatch(reply)[1]
	m.call(appKey, route, "").expect(http.StatusOK)
	m.call(otherKey, route, "").expect(http.StatusNotFound)
}

func TestARefusedSubmissionSaysWhyAndLeavesTheConnectionUsable(t *testing.T) {
	t.Parallel()
	m := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), submissionOn, settings{"QUEUE_LIMIT": "1"}).released().start()
	m.admin("POST /queue/pause", "")
	s, line := m.submitter(""), strings.Repeat("x", 998)+"\r\n"
	for _, step := range []struct {
		rest    string
		code    int
		mention string
	}{
		{"X-Token: " + strings.Repeat("x", 200_000) + "\r\n", 554, "too long for a line of 998"},
		{"\r\n" + strings.Repeat(line, 33_000), 552, "30 MB"},
		{"\r\n" + strings.Repeat(line, 5_000) + strings.Repeat("x", 500_000) + "\r\n", 250, "queued as"},
		{"One too many\r\n", 451, "queue is full"},
	} {
		if reply := s.send("Subject: Hi\r\n"+step.rest, step.code); !strings.Contains(reply, step.mention) {
			t.Errorf("%d %s does not mention %q", step.code, reply, step.mention)
		}
	}
	if pending := m.health().Pending; pending != 1 {
		t.Errorf("%d messages were queued", pending)
	}
}

func TestOnlyWholeSubmissionsAreQueued(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	with, caFile := submissionWithTLS(t)
	m := serve(t, relay, with)
	for _, authority := range []string{"", caFile} {
		for _, cutShort := range []string{"DATA\r\nSubject: Half\r\n\r\nHalf\r\n", "BDAT 100 LAST\r\nSubject: Half\r\n\r\nHalf\r\n"} {
			s := m.submitter(authority)
			s.say(submittedEnvelope+cutShort, 250, 250)
			if strings.HasPrefix(cutShort, "DATA") {
				s.say("", 354)
			}
			_ = s.Close()
		}
	}
	m.stop() // waits for those sessions to end
	m.start()
	body := strings.Repeat("A line of the body\r\n", 30_000)
	m.submitter(caFile).say(fmt.Sprintf("%sBDAT 18\r\nSubject: Whole\r\n\r\nBDAT %d LAST\r\n%s", submittedEnvelope, len(body), body), 250, 250, 250, 250)
	m.drain()
	if got := relay.Messages(); len(got) != 1 || !strings.HasSuffix(string(got[0].Data), "\r\n\r\n"+body) {
		t.Errorf("%d messages arrived, and want only the whole one", len(got))
	}
}

func TestOddLineEndsNeitherHangNorChangeTheMail(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	with, caFile := submissionWithTLS(t)
	m := serve(t, relay, with)
	s := m.submitter(caFile)
	const smuggled = "\r\nRSET\r\n"
	cases := map[string][2]string{
		"doubled": {"Bcc: hidden@example.org\r\r\n\r\r\n..a\r\r\nb\r\r\n", ".a\r\nb\r\n"},
		"many":    {"\r\n" + strings.Repeat("a\r\r\r\nbc\r\r\n", 9000), strings.Repeat("a\r\nbc\r\n", 9000)},
		"stuffed": {"\nexample=\n..com\n..\nend\r\n", "example=\r\n.com\r\n.\r\nend\r\n"},
		"single":  {"\na\n.b\n.\nc\n." + smuggled, "a\r\n.b\r\n.\r\nc\r\n." + smuggled},
		"dot":     {"\r\na\r\n.\r" + smuggled, "a\r\n" + smuggled},
	}
	for name, c := range cases {
		s.say(submittedEnvelope+"DATA\r\n", 250, 250, 354)
		s.say("Subject: "+name+"\r\r\n"+c[0]+".\r\nNOOP\r\n", 250, 250)
	}
	m.drain()
	for name, c := range cases {
		if !slices.ContainsFunc(relay.Messages(), func(got smtptest.Message) bool {
			header, body, _ := strings.Cut(string(got.Data), "\r\n\r\n")
			return strings.Contains(header, "Subject: "+name) && !strings.Contains(header, "hidden") && body == c[1]
		}) {
			t.Errorf("%s did not arrive as it was meant", name)
		}
	}
}

func TestSIGTERMLetsASubmissionUnderWayFinish(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, submissionOn)
	idle, busy := m.submitter(""), m.submitter("")
	busy.say(submittedEnvelope+"DATA\r\nSubject: Last\r\n", 250, 250, 354)
	m.signal(syscall.SIGTERM)
	idle.say("", 421)
	busy.say("\r\nHi\r\n.\r\n"+submittedEnvelope, 250, 421)
	<-m.exited
	m.start()
	if subject := relay.Wait(1)[0].Subject(); subject != "Last" {
		t.Errorf("got %q", subject)
	}
}

func TestSIGHUPRenewsTheSubmissionCertificateAndRevokesKeysOnOpenConnections(t *testing.T) {
	t.Parallel()
	with, oldCA := submissionWithTLS(t)
	keys := fileHolding(t, "app:"+appKey)
	m := serve(t, smtptest.Start(t, smtptest.Options{}), with, settings{"API_KEYS": "", "API_KEYS_FILE": keys})
	open := m.submitter(oldCA)

	renewed, newCA := submissionWithTLS(t)
	for _, name := range []string{"SUBMIT_CERT_FILE", "SUBMIT_KEY_FILE"} {
		must(t, os.Rename(renewed[name], with[name]))
		m.hangUp(map[string]string{"SUBMIT_CERT_FILE": "not reloaded", "SUBMIT_KEY_FILE": "reloaded templates"}[name])
	}
	m.submitter(newCA).send("Subject: Hi\r\n\r\nHi\r\n", 250)

	overwriteFile(t, keys, "other:"+otherKey)
	m.hangUp("reloaded templates")
	open.say("MAIL FROM:<app@example.com>\r\n", 530)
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
