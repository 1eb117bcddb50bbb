package submit

import (
	"crypto/tls"
	"errors"
	"io"
	"reflect"
	"sync"

	"github.com/emersion/go-smtp"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

// A session is one client's commands, from EHLO to STARTTLS or the connection's end.
type session struct {
	*server
	protocol *smtp.Conn
	conn     *conn
	needsTLS bool
	password string // empty until the client has signed in

	mu       sync.Mutex // with BDAT, Data runs beside the other commands
	envelope envelope
}

type envelope struct {
	owner, sender string
	recipients    []string
}

func (s *server) newSession(c *smtp.Conn) (smtp.Session, error) {
	if secure, ok := c.Conn().(*tls.Conn); ok {
		return &session{server: s, protocol: c, conn: secure.NetConn().(*conn)}, nil
	}
	return &session{server: s, protocol: c, conn: c.Conn().(*conn), needsTLS: !c.Server().AllowInsecureAuth}, nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	// Checked for each message, so that a revoked key does not live on in an open connection.
	owner, signedIn := s.Sender(s.password)
	switch _, valid := mail.ParsePath(from); {
	case s.needsTLS:
		return errEncryptFirst
	case s.password == "" || !signedIn:
		return errSignInFirst
	case s.stopping.Err() != nil:
		return errStopping
	case from != "" && !valid:
		return reply(553, 1, 7, "The sender is not an email address")
	}
	s.conn.beginMessage()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelope = envelope{owner: owner, sender: from}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if _, valid := mail.ParsePath(to); !valid {
		return reply(553, 1, 3, "The recipient is not an email address")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelope.recipients = append(s.envelope.recipients, to)
	return nil
}

// Data always returns a reply, since go-smtp's own 250 has no place for the id.
func (s *session) Data(source io.Reader) error {
	s.mu.Lock()
	e := s.envelope
	s.mu.Unlock()
	var id queue.ID
	err := s.memory.use(s.cutOff, messageReader{source, s.conn}, func(raw []byte) (err error) {
		if len(raw) < s.announcedSize() {
			return io.ErrUnexpectedEOF
		}
		id, err = s.enqueue(e, raw)
		return err
	})
	if errors.Is(err, smtp.ErrDataTooLarge) || errors.Is(err, errBusy) {
		s.conn.allow(maxSkipped)
	}
	if err != nil {
		return s.refusal(err)
	}
	return reply(250, 0, 0, "OK: queued as "+id.String())
}

// announcedSize is the sum of the sizes that BDAT commands gave. go-smtp takes a client's hanging up for the end of
// its chunk, and has no other way to tell half a message from a whole one.
// TestOnlyWholeSubmissionsAreQueued fails if its private field changes.
func (s *session) announcedSize() int {
	return int(reflect.ValueOf(s.protocol).Elem().FieldByName("bytesReceived").Int())
}

// enqueue returns once the message is on disk.
func (s *server) enqueue(e envelope, raw []byte) (id queue.ID, err error) {
	message, err := s.Composer.AcceptRaw(e.sender, e.recipients, raw, s.Queue.Now())
	if err != nil {
		return id, err
	}
	draft, err := s.Queue.Draft(e.owner, message)
	if err != nil {
		return id, err
	}
	receipt, err := s.Queue.Enqueue(s.cutOff, queue.Request{Drafts: []queue.Draft{draft}})
	if err != nil {
		return id, err
	}
	return receipt.IDs[0], nil
}

func (s *session) Reset() {
	if s.password != "" { // or RSET would lift the time limit on signing in
		s.conn.rest()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelope = envelope{}
}

func (s *session) Logout() error { return nil }
