package submit

import (
	"crypto/tls"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"regexp"
	"sync"

	"github.com/emersion/go-smtp"

	"mailq/internal/apps"
	"mailq/internal/budget"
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
	caller     apps.Caller
	via        string
	sender     string
	recipients []string
}

func (s *server) newSession(c *smtp.Conn) (smtp.Session, error) {
	if secure, ok := c.Conn().(*tls.Conn); ok {
		return &session{server: s, protocol: c, conn: secure.NetConn().(*conn)}, nil
	}
	return &session{server: s, protocol: c, conn: c.Conn().(*conn), needsTLS: !c.Server().AllowInsecureAuth}, nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	// Checked for each message, so that a revoked key does not live on in an open connection.
	caller := s.Keys.Caller(s.password)
	switch _, valid := mail.ParsePath(from); {
	case s.needsTLS:
		return errEncryptFirst
	case !caller.May(apps.Send):
		return errSignInFirst
	case s.stopping.Err() != nil:
		return errStopping
	case from != "" && !valid:
		return reply(553, 1, 7, "The sender is not an email address")
	}
	if s.conn.beginMessage(caller.App()) != nil {
		return errBusy
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelope = envelope{caller: caller, via: s.via(), sender: from}
	return nil
}

var greetingName = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,253}|\[[A-Za-z0-9.:]{1,50}\])$`)

// via describes the connection for a Received header (RFC 5321, 4.4, and RFC 3848).
func (s *session) via() string {
	from := "unknown"
	if name := s.protocol.Hostname(); greetingName.MatchString(name) {
		from = name
	}
	if peer, err := netip.ParseAddrPort(s.conn.RemoteAddr().String()); err == nil {
		if ip := peer.Addr().Unmap().WithZone(""); ip.Is4() {
			from += " ([" + ip.String() + "])"
		} else {
			from += " ([IPv6:" + ip.String() + "])"
		}
	}
	protocol := "ESMTPA"
	if _, secure := s.protocol.TLSConnectionState(); secure {
		protocol = "ESMTPSA"
	}
	return "from " + from + " by " + serverName + " with " + protocol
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
	repairLineEnds(source)
	id, err := s.receive(e, source)
	if errors.Is(err, smtp.ErrDataTooLarge) || budget.IsRefusal(err) {
		s.conn.allow(maxSkipped)
	}
	if err != nil {
		return s.refusal(err)
	}
	return reply(250, 0, 0, "OK: queued as "+id.String())
}

// receive returns once the message is on disk.
func (s *session) receive(e envelope, source io.Reader) (queue.ID, error) {
	raw, err := s.Buffers.Account(e.caller.App()).Read(s.cutOff, messageReader{source, s.conn}, budget.Length{Limit: mail.MaxSize})
	if err != nil {
		return 0, err
	}
	defer raw.Release()
	if len(raw.Bytes) < s.announcedSize() {
		return 0, io.ErrUnexpectedEOF
	}
	return s.Intake.SendRaw(s.cutOff, e.caller, e.via, e.sender, e.recipients, raw.Bytes)
}

// announcedSize is the sum of the sizes that BDAT commands gave. go-smtp takes a client's hanging up for the end of
// its chunk, and has no other way to tell half a message from a whole one.
// TestOnlyWholeSubmissionsAreQueued fails if its private field changes.
func (s *session) announcedSize() int {
	return int(reflect.ValueOf(s.protocol).Elem().FieldByName("bytesReceived").Int())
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
