package inbox

import (
	"io"
	"log"
	"strings"

	"github.com/emersion/go-smtp"
)

const (
	maxMessageBytes = 128 << 20 // quoted-printable can triple the 30 MB that a request may hold
	maxRecipients   = 1000
	timesDeferred   = 2
	maxDeferrals    = 100_000
)

func newServer(in *Inbox) *smtp.Server {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &session{inbox: in}, nil
	}))
	server.Domain = "inbox.localhost"
	server.EnableSMTPUTF8 = true
	server.MaxMessageBytes = maxMessageBytes
	server.MaxRecipients = maxRecipients
	// Submitted mail is relayed as it came, overlong lines included.
	server.MaxLineLength = maxMessageBytes
	// The sender reports a broken connection, and in the right log format.
	server.ErrorLog = log.New(io.Discard, "", 0)
	return server
}

// session is one SMTP connection.
type session struct {
	inbox *Inbox
	from  string
	to    []string
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	s.from = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	switch address := strings.ToLower(to); {
	case strings.HasPrefix(address, "reject"):
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1},
			Message: `User unknown: the test inbox refuses addresses that start with "reject"`}
	case strings.HasPrefix(address, "defer") && s.inbox.defers(envelopePair{s.from, address}):
		return &smtp.SMTPError{Code: 451, EnhancedCode: smtp.EnhancedCode{4, 2, 0},
			Message: `Try again later: the test inbox delays addresses that start with "defer"`}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	s.inbox.capture(newEntry(s.from, s.to, raw))
	return nil
}

func (s *session) Reset()        { s.from, s.to = "", nil }
func (s *session) Logout() error { return nil }

// An envelopePair is all that tells one message from another at RCPT, before its content is sent.
type envelopePair struct{ from, to string }

// defers counts a try and says whether to refuse it. After a success the count starts again, for the next message.
func (in *Inbox) defers(r envelopePair) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.deferrals[r] == timesDeferred {
		delete(in.deferrals, r)
		return false
	}
	if len(in.deferrals) >= maxDeferrals {
		clear(in.deferrals) // mail that is canceled or expires leaves its count behind
	}
	in.deferrals[r]++
	return true
}
