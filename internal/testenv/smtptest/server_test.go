package smtptest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/smtp"
	"net/textproto"
	"os"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
)

const (
	envelope = "MAIL FROM:<app@example.com>\r\nRCPT TO:<ana@example.org>\r\nDATA\r\n"
	closed   = 0 // in place of a reply code
)

type client struct {
	*textproto.Conn
	t *testing.T
}

func dial(t *testing.T, s *Server) client {
	t.Helper()
	conn, err := textproto.Dial("tcp", s.Addr())
	testenv.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	c := client{conn, t}
	c.say("", 220)
	c.say("EHLO client.test\r\n", 250)
	return c
}

// say writes text at once and expects these reply codes.
func (c client) say(text string, want ...int) {
	c.t.Helper()
	_, err := io.WriteString(c.W, text)
	testenv.Check(c.t, err)
	testenv.Check(c.t, c.W.Flush())
	for _, code := range want {
		if got, line, _ := c.ReadResponse(0); got != code {
			c.t.Fatalf("after %.80q: got %d %s, want %d", text, got, line, code)
		}
	}
}

func TestPipelinedMessagesAreRecorded(t *testing.T) {
	s := Start(t, Options{})
	c := dial(t, s)
	c.say(envelope, 250, 250, 354)
	for range 999 {
		c.say("Subject: =?utf-8?q?=C3=A4?=\r\n\r\n..dot\r\n.\r\n"+envelope, 250, 250, 250, 354)
	}
	c.say(".\r\nQUIT\r\n", 250, 221, closed)

	first := s.Wait(1000)[0]
	if first.From != "app@example.com" || !slices.Equal(first.To, []string{"ana@example.org"}) ||
		first.Subject() != "ä" || !strings.HasSuffix(string(first.Data), "\r\n\r\n.dot\r\n") {
		t.Errorf("recorded %q to %q: %q", first.From, first.To, first.Data)
	}
	if got := s.Connections(); got != (Connections{Total: 1, Peak: 1, Quits: 1}) {
		t.Errorf("counted %+v", got)
	}
}

func TestRefusalsKeepTheSessionStrict(t *testing.T) {
	refuse := func(stage Stage) Script {
		return func(step Step) Reply {
			if step.Stage == stage {
				return Reply{Line: "550 No"}
			}
			return Reply{}
		}
	}
	s := Start(t, Options{Script: refuse(MAIL)})
	c := dial(t, s)
	c.say(envelope, 550, 503, 503)
	s.SetScript(refuse(RCPT))
	c.say(envelope, 250, 550, 554)
	c.say("MAIL FROM:<>\r\nRSET\r\nMAIL FROM:<> RET=FULL\r\n", 503, 250, 555)
	s.SetScript(refuse(Dot))
	c.say(envelope, 250, 250, 354)
	c.say(".\r\nMAIL FROM:<> BODY=8BITMIME SIZE=1\r\n", 550, 250)

	lenient := Start(t, Options{DataAnyway: true, Script: refuse(RCPT)})
	c = dial(t, lenient)
	c.say(envelope, 250, 550, 354)
	c.say(".\r\n", 554)
	if len(s.Messages())+len(lenient.Messages()) > 0 {
		t.Error("a refused message was kept")
	}
}

func TestHangingUpAtTheDot(t *testing.T) {
	for reply, want := range map[Reply]struct{ code, kept int }{
		{HangUp: true}:                 {closed, 0},
		{HangUp: true, Keep: true}:     {closed, 1},
		{HangUp: true, Line: "250 Ok"}: {250, 1},
		{Line: "421 Closing"}:          {421, 0},
	} {
		s := Start(t, Options{})
		c := dial(t, s)
		c.say(envelope, 250, 250, 354)
		s.SetScript(func(Step) Reply { return reply })
		c.say(".\r\n"+envelope, want.code, closed)
		if got := len(s.Messages()); got != want.kept {
			t.Errorf("%+v kept %d messages", reply, got)
		}
	}
}

// spy catches the failures that a server reports.
type spy struct {
	testing.TB
	failures chan string
}

func (s spy) Errorf(format string, args ...any) { s.failures <- fmt.Sprintf(format, args...) }

func TestProtocolViolationsFailTheTest(t *testing.T) {
	for _, c := range []struct{ data, want string }{
		{"a\nb\r\n", "bare CR or LF"},
		{"a\rb\r\n", "bare CR or LF"},
		{strings.Repeat("x", 999) + "\r\n", "over 1000 bytes"},
		{strings.Repeat("x", 998) + "\r\n.\r\nQUIT\r\n", "without waiting"},
	} {
		watcher := spy{t, make(chan string, 1)}
		client := dial(t, Start(watcher, Options{NoExtensions: true}))
		client.say("MAIL FROM:<>\r\n", 250)
		client.say("RCPT TO:<ana@example.org>\r\n", 250)
		client.say("DATA\r\n", 354)
		client.say(c.data, closed)
		if got := <-watcher.failures; !strings.Contains(got, c.want) {
			t.Errorf("reported %q, want %q", got, c.want)
		}
	}
}

func TestCredentialsAreRecorded(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) + "\r\n" }
	s := Start(t, Options{Auth: []string{"PLAIN", "LOGIN", "XOAUTH2"}})
	dial(t, s).say("AUTH PLAIN "+encode("\x00ana\x00one"), 235)
	c := dial(t, s)
	c.say("AUTH LOGIN\r\n", 334)
	c.say(encode("bo"), 334)
	c.say(encode("two"), 235)
	c = dial(t, s)
	s.SetScript(func(Step) Reply { return Reply{Line: "334 e30="} })
	c.say("AUTH XOAUTH2 "+encode("user=cy\x01auth=Bearer three\x01\x01"), 334)
	c.say("\r\n", 535)
	c.say("MAIL FROM:<>\r\n", 530)

	want := []Credentials{{"PLAIN", "ana", "one"}, {"LOGIN", "bo", "two"}, {"XOAUTH2", "cy", "three"}}
	if got := s.Logins(); !slices.Equal(got, want) {
		t.Errorf("recorded %v, want %v", got, want)
	}
}

func TestBothKindsOfTLSVerify(t *testing.T) {
	for _, options := range []Options{{STARTTLS: true}, {ImplicitTLS: true}} {
		s := Start(t, options)
		authority, err := os.ReadFile(s.CAFile())
		testenv.Check(t, err)
		config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: s.Host()}
		config.RootCAs.AppendCertsFromPEM(authority)

		var c *smtp.Client
		if options.STARTTLS {
			c, err = smtp.Dial(s.Addr())
			testenv.Check(t, err)
			testenv.Check(t, c.StartTLS(config))
		} else {
			conn, err := tls.Dial("tcp", s.Addr(), config)
			testenv.Check(t, err)
			c, err = smtp.NewClient(conn, s.Host())
			testenv.Check(t, err)
			testenv.Check(t, c.Hello("client.test"))
		}
		secured := client{c.Text, t}
		secured.say(envelope, 250, 250, 354)
		secured.say(".\r\n", 250)
		if !s.Wait(1)[0].TLS {
			t.Errorf("%+v: the message is not marked as encrypted", options)
		}
		s.DropIdle("421 Idle")
		secured.say("", 421, closed)
		c.Close()
	}
}

func TestDroppingConnectionsAndComingBack(t *testing.T) {
	s := Start(t, Options{})
	idle, busy := dial(t, s), dial(t, s)
	busy.say("MAIL FROM:<>\r\n", 250)
	s.DropIdle("451 4.4.2 Timeout")
	idle.say("", 451, closed)
	busy.say("NOOP\r\n", 250)

	s.Down()
	busy.say("", closed)
	if _, err := textproto.Dial("tcp", s.Addr()); err == nil {
		t.Error("the server took a connection while down")
	}
	s.Up()
	dial(t, s).Close()
	if got := s.WaitForConnections("the last to close", func(c Connections) bool { return c.Open == 0 }); got.Total != 3 || got.Peak != 2 {
		t.Errorf("counted %+v", got)
	}
}
