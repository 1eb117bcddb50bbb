package relay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"strconv"
	"time"

	"mailq/internal/breaker"
)

const (
	commandTimeout = time.Minute      // before the dot, giving up cannot cause a duplicate
	dotTimeout     = 10 * time.Minute // after it, giving up can (RFC 5321, 4.5.3.2.6)
	quitTimeout    = 2 * time.Second
	slowestUpload  = 50_000 // bytes a second
)

// maxRefusals is how many refused transactions in a row close a connection, since relays slow down a client that makes
// many errors.
const maxRefusals = 10

// A Session is one connection. Each transaction is a Begin and, if that allows, a Send and a Finish.
type Session struct {
	offers offers

	relay     *Relay
	conn      net.Conn
	text      *textproto.Conn
	out       *bufio.Writer
	unwatch   func() bool
	idleTimer *time.Timer

	used       bool // it has been open for a while, so the relay may have closed it for no fault of anyone's
	carried    int  // messages that the relay took
	refusals   int  // transactions that it has refused since
	lastEnded  time.Time
	unfinished int // transactions begun and not ended
	capNoted   bool
	needsReset bool
	spent      bool // to be closed politely
	lost       bool // closed
}

// CanOverlap reports whether Send may be given the next transaction.
func (s *Session) CanOverlap() bool {
	if !s.offers.Pipelining || s.spent || s.messagesLeft() <= 1 {
		return false
	}
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	// A sender that waits for a connection holds a message that was due earlier.
	return len(s.relay.line) == 0
}

// Lost reports whether the connection is known to be closed.
func (s *Session) Lost() bool { return s.lost }

// Begin sends the envelope, unless the last Send has, and reports whether the relay now waits for the data.
// If not, the transaction is over.
func (s *Session) Begin(t *Transaction) (wantsData bool) {
	s.setTimeout(commandTimeout)
	pipelined := t.commands != nil
	if !pipelined {
		s.start(t, s.needsReset)
		if pipelined = s.offers.Pipelining; pipelined {
			s.write(t.commands...)
		}
	}
	s.needsReset = true
	for _, c := range t.commands {
		if !pipelined {
			if t.Hopeless() {
				break
			}
			s.write(c)
		}
		if c.recipient > 0 { // a relay may take its time over each of many
			s.setTimeout(commandTimeout)
		}
		_, err := s.reply(c.stage)
		switch {
		case err != nil:
			t.refuse(c, s.failure(t, c.stage, err), s.lost)
		case c.stage == Rcpt:
			t.accepted++
		case c.stage == Data:
			wantsData = true
		}
		if s.lost {
			break
		}
	}
	if wantsData && t.Hopeless() {
		// The relay has said 354 with nobody to send to, and a lone dot is the way out (RFC 2920, 3.1).
		s.write(command{line: "."})
		if _, err := s.reply(Dot); err != nil {
			_ = s.failure(t, Dot, err) // a refusal is expected, but the connection may be over
		}
		wantsData = false
	}
	if !wantsData {
		s.end(t)
	}
	return wantsData
}

// Send writes the data and the dot. The envelope of next, if any, leaves in the same write, which makes one round
// trip a message. If t is no longer wanted, it hangs up in place of the dot, and reports false.
func (s *Session) Send(t, next *Transaction) (tried bool) {
	s.setTimeout(commandTimeout + time.Duration(len(t.data)/slowestUpload)*time.Second)
	if err := writeStuffed(s.out, t.data); err != nil {
		// A relay that stops reading may have said why.
		s.setTimeout(quitTimeout)
		if _, said := s.reply(Dot); errors.As(said, new(*textproto.Error)) {
			err = said
		}
		t.fail(s.failure(t, Data, err))
		s.Abort()
		return true
	}
	if t.Wanted != nil && !t.Wanted() {
		s.Abort()
		return false
	}
	s.setTimeout(commandTimeout) // Wanted may have taken long
	s.write(command{line: "."})
	if next != nil {
		s.start(next, false)
		s.write(next.commands...)
	}
	s.flush()
	return true
}

// Hangs waits a while for the reply to the dot, and reports whether there is still no sign of it.
func (s *Session) Hangs(patience time.Duration) bool {
	s.setTimeout(patience)
	_, err := s.text.R.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Finish reads the reply to the dot.
func (s *Session) Finish(t *Transaction) {
	defer s.end(t)
	if t.Hopeless() { // the data did not get through
		return
	}
	s.setTimeout(dotTimeout)
	// Some relays that offer no extensions are too simple to start afresh by themselves.
	s.needsReset = s.offers.bare
	reply, err := s.reply(Dot)
	if err != nil {
		t.fail(s.failure(t, Dot, err))
	}
	t.Reply = reply
}

func (s *Session) start(t *Transaction, reset bool) {
	s.unfinished++
	t.Began, t.commands = time.Now(), t.envelope(reset)
}

// end decides whether the connection is good for more.
func (s *Session) end(t *Transaction) {
	s.used, s.lastEnded = true, time.Now()
	s.unfinished--
	if t.Reply != "" {
		s.carried, s.refusals = s.carried+1, 0
		return
	}
	s.refusals++
	for _, f := range t.Failures {
		if f.Trouble == TooManyConnections && !s.spent {
			s.Abort()
			s.relay.mu.Lock()
			s.relay.limitConnections(f, s.relay.open-1)
			s.relay.mu.Unlock()
		}
		// An unclear refusal may be the connection's doing, if that has carried mail or has only ever refused this
		// message. A new connection rules that out. After a fault of the outlet, signing in again may help.
		worn := f.Blame == breaker.Unclear && (s.carried > 0 && (f.Stage != Rcpt || !f.Permanent()) || s.carried == 0 && t.Retrial)
		s.spent = s.spent || s.lost || worn || f.Blame == breaker.Outlet || f.Trouble == StaleConnection || s.refusals >= maxRefusals
	}
}

// Abort closes the connection. After a 354 there is no other way to keep a message from being sent.
func (s *Session) Abort() {
	s.lost = true
	s.unwatch()
	_ = s.conn.Close()
}

func (s *Session) quit() {
	if !s.lost {
		s.setTimeout(quitTimeout)
		s.write(command{line: "QUIT"})
		_, _ = s.reply(Dot)
	}
	s.Abort()
}

func (s *Session) setTimeout(timeout time.Duration) { _ = s.conn.SetDeadline(time.Now().Add(timeout)) }

// write and flush ignore errors: the reply that is then missing reports them.
func (s *Session) write(commands ...command) {
	for _, c := range commands {
		_, _ = s.out.WriteString(c.line)
		_, _ = s.out.WriteString("\r\n")
	}
}

func (s *Session) flush() {
	if errors.Join(s.out.Flush(), s.text.W.Flush()) != nil {
		s.setTimeout(quitTimeout)
	}
}

// reply returns a good reply as it came, or a refusal as a *textproto.Error.
func (s *Session) reply(stage Stage) (string, error) {
	if s.lost {
		return "", net.ErrClosed
	}
	if s.out.Buffered() > 0 {
		s.flush()
	}
	code, text, err := s.text.ReadResponse(0)
	switch {
	case errors.Is(err, io.EOF):
		return "", errors.New("the relay closed the connection")
	case err != nil:
		return "", err
	case code >= 400 && (stage != resetStage || code == 421):
		return "", &textproto.Error{Code: code, Msg: text}
	case code < 200 || code >= 400 || (code >= 300) != (stage == Data):
		return "", fmt.Errorf("the relay is out of step: it said %d %s", code, text)
	case stage != Dot:
		return "", nil
	default:
		return strconv.Itoa(code) + " " + oneLine(text), nil
	}
}

// failure also closes the connection if the error means that it is over.
func (s *Session) failure(t *Transaction, stage Stage, err error) *Failure {
	if stage == resetStage {
		stage = Mail
	}
	f := newFailure(stage, err, append([]string{t.from}, t.To...)...)
	isOver := f.Code == 0 || f.Code == 421 || f.means(hungUp)
	if isOver {
		s.Abort()
	}
	if f.Trouble == TooManyConnections || t.Hopeless() {
		return f
	}
	// Some relays cap the messages on a connection with a 4xx. After a rest, the same may be a timeout.
	mayBeCap := f.Code/100 == 4 && (stage != Rcpt || f.Blame == breaker.Unclear)
	if mayBeCap && !f.means(hungUp) && (s.carried == 0 || time.Since(s.lastEnded) < time.Second) && !s.capNoted {
		s.capNoted = true
		s.relay.noteCap(s.carried)
	}
	if stage != Dot && (isOver && s.used || mayBeCap && stage != Rcpt && s.carried > 0) {
		return f.as(stale)
	}
	return f
}

// writeStuffed doubles each dot that starts a line (RFC 5321, 4.5.2).
func writeStuffed(out *bufio.Writer, data []byte) error {
	for len(data) > 0 {
		if data[0] == '.' {
			_ = out.WriteByte('.')
		}
		end := len(data)
		if i := bytes.Index(data, []byte("\n.")); i >= 0 {
			end = i + 1
		}
		if _, err := out.Write(data[:end]); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}
