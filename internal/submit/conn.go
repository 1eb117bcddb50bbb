package submit

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/emersion/go-smtp"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/mail"
)

const (
	// maxUnused is how many bytes may be read without a reply being sent or a message taking them. It bounds a command line.
	maxUnused = 256 << 10
	// maxUnusedBeforeAuth holds until the client has signed in. It fits a TLS handshake, and AUTH (RFC 4954, 4).
	maxUnusedBeforeAuth = 16 << 10
	// evictionGrace is how long an evicted connection has to take its 421.
	evictionGrace = time.Second
	// maxSkipped is how much of a refused message is read, since its client will not listen before it has sent it all.
	maxSkipped = 4 * mail.MaxSize
)

// A conn lies under go-smtp and TLS. It keeps a client's limits, and sends the replies to pipelined commands in
// one write (RFC 2920).
type conn struct {
	net.Conn
	server  *server
	in      *bufio.Reader
	out     *bufio.Writer
	release func()
	client  netip.Prefix
	place   *budget.Connection
	// closing ends when the server is stopping, or needs the place for another connection.
	closing context.Context

	failedSignIns int
	// broken fails every later read, or else the rest of a message that timed out would be taken for commands.
	broken error

	mu        sync.Mutex // against shutdown, and the goroutine on which go-smtp receives BDAT
	until     time.Time  // when signing in, or the message, must be over; zero between messages
	inMessage bool
	unused    int
	signedIn  bool
}

func newConn(s *server, socket net.Conn) *conn {
	c := &conn{
		Conn: socket, server: s, until: time.Now().Add(signInTimeout),
		in: bufio.NewReaderSize(socket, 32<<10), out: bufio.NewWriter(deadlineWriter{socket}),
	}
	closing, startClosing := context.WithCancel(s.stopping)
	c.client, c.closing = apps.Client(socket.RemoteAddr().String()), closing
	c.place = s.connections.Admit(c.client, func() {
		startClosing()
		time.AfterFunc(evictionGrace, func() { _ = socket.Close() })
	})
	forgetStop := context.AfterFunc(closing, c.setReadDeadline)
	forgetCutOff := context.AfterFunc(s.cutOff, func() { _ = socket.Close() })
	c.release = sync.OnceFunc(func() {
		forgetStop()
		forgetCutOff()
		startClosing()
		c.place.Close()
	})
	return c
}

func (c *conn) Read(p []byte) (n int, err error) {
	if c.broken == nil && c.in.Buffered() == 0 {
		c.broken = c.out.Flush()
		c.setReadDeadline()
	}
	if c.broken != nil {
		return 0, c.broken
	}
	n, c.broken = c.in.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unused += n; c.unused > maxUnused || !c.signedIn && c.unused > maxUnusedBeforeAuth {
		n, c.broken = 0, smtp.ErrTooLongLine
	}
	return n, c.broken
}

func (c *conn) Write(p []byte) (int, error) {
	c.allow(0)
	return c.out.Write(p)
}

func (c *conn) Close() error {
	defer c.release()
	return errors.Join(c.out.Flush(), c.Conn.Close())
}

// hangUp ends the connection once the reply under way is out.
func (c *conn) hangUp() { c.broken = net.ErrClosed }

// allow starts the count towards maxUnused afresh, with extra bytes to spare.
func (c *conn) allow(extra int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unused = -extra
}

// beginMessage fails if the app has too many under way.
func (c *conn) beginMessage(app string) error {
	if err := c.place.Work(app); err != nil {
		return err
	}
	c.enter(true, time.Now().Add(messageTimeout))
	return nil
}

// rest marks the connection idle, after the sign-in and after each message.
func (c *conn) rest() {
	c.place.Rest()
	c.enter(false, time.Time{})
}

func (c *conn) enter(inMessage bool, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.signedIn, c.inMessage, c.until = true, inMessage, until
}

// setReadDeadline also ends a read that is under way, if the connection is closing and no message is under way.
func (c *conn) setReadDeadline() {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadline := time.Now().Add(idleTimeout)
	if !c.inMessage && c.closing.Err() != nil {
		deadline = time.Now()
	} else if !c.until.IsZero() && c.until.Before(deadline) {
		deadline = c.until
	}
	_ = c.SetReadDeadline(deadline)
}

// A deadlineWriter sets a new deadline for each write.
type deadlineWriter struct{ socket net.Conn }

func (w deadlineWriter) Write(p []byte) (int, error) {
	_ = w.socket.SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.socket.Write(p)
}

// A messageReader keeps the bytes of a message from counting towards maxUnused.
type messageReader struct {
	io.Reader
	conn *conn
}

func (r messageReader) Read(p []byte) (int, error) {
	// go-smtp reads on until p is full, and TLS can make short lines many times longer on the wire.
	n, err := r.Reader.Read(p[:min(len(p), maxUnused/64)])
	r.conn.allow(0)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = errTooSlow
	}
	return n, err
}
