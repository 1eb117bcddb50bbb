package smtptest

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"mailq/internal/testenv"
)

const maxLine = 1000 // with its CRLF (RFC 5321, 4.5.3.1.6)

var errHungUp = errors.New("hung up")

// session is one connection. This file moves its lines; commands.go gives them meaning.
type session struct {
	server *Server
	socket net.Conn
	conn   net.Conn // the socket, or TLS over it
	reader *bufio.Reader
	ended  chan struct{}

	step          Step
	inTransaction bool

	// Guarded by server.mu.
	idle    bool
	parting *string
}

func newSession(server *Server, socket net.Conn, number int) *session {
	return &session{
		server: server, socket: socket, conn: socket, reader: newReader(socket),
		ended: make(chan struct{}), step: Step{Connection: number},
	}
}

// newReader has room for an AUTH line, which may be far longer than any other (RFC 4954).
func newReader(conn net.Conn) *bufio.Reader { return bufio.NewReaderSize(conn, 16<<10) }

func (c *session) run() {
	defer c.close()
	if c.server.options.ImplicitTLS && c.startTLS() != nil {
		return
	}
	err := c.send(c.ask(Greeting, "220 relay.test ESMTP"))
	for err == nil {
		err = c.next()
	}
}

func (c *session) next() error {
	line, err := c.readLine()
	var parting *string
	c.server.locked(func() { c.idle, parting = false, c.parting })
	if parting != nil {
		return c.send(Reply{Line: *parting, HangUp: true})
	}
	if err != nil {
		return err
	}
	return c.command(string(line))
}

func (c *session) close() {
	c.forget()
	defer c.socket.Close()
	socket, isTCP := c.socket.(*net.TCPConn)
	if !isTCP {
		close(c.ended)
		return
	}
	_ = socket.CloseWrite()
	close(c.ended)
	// Closing with input unread would reset the connection, and the client might lose the last reply.
	_ = c.socket.SetReadDeadline(time.Now().Add(testenv.Patience))
	_, _ = io.Copy(io.Discard, c.socket)
}

func (c *session) forget() { c.server.update(func() { delete(c.server.sessions, c) }) }

func (c *session) startTLS() error {
	conn := tls.Server(c.socket, c.server.tls)
	c.conn, c.reader = conn, newReader(conn)
	c.step = Step{Connection: c.step.Connection, Messages: c.step.Messages, TLS: true}
	c.inTransaction = false
	return conn.Handshake()
}

// ask puts the current step to the script, and fills in what its reply leaves unsaid.
func (c *session) ask(stage Stage, normal string) Reply {
	var script Script
	c.server.locked(func() { script = c.server.script })
	var reply Reply
	if script != nil {
		c.step.Stage = stage
		reply = script(c.step)
	}
	if reply.Line == "" && !reply.HangUp {
		reply.Line = normal
	}
	reply.HangUp = reply.HangUp || reply.is("421")
	return reply
}

// is reports whether the reply's code starts with these digits.
func (r Reply) is(digits string) bool { return strings.HasPrefix(r.Line, digits) }

// send writes a reply. The session's state changes first, so that a test sees it as soon as the client has the reply.
func (c *session) send(reply Reply) error {
	if reply.HangUp {
		c.forget()
	} else if !c.inTransaction && !reply.is("3") && c.step.Hello != "" {
		c.server.locked(func() { c.idle = true })
	}
	if reply.Line != "" {
		if _, err := io.WriteString(c.conn, reply.Line+"\r\n"); err != nil {
			return err
		}
	}
	if reply.HangUp {
		return errHungUp
	}
	return nil
}

func (c *session) refuse(line string) error { return c.send(Reply{Line: line}) }

// readLine returns a line without its CRLF. The next read overwrites it.
func (c *session) readLine() ([]byte, error) {
	line, err := c.reader.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, c.violation("a line over %d bytes: %.60q", maxLine, line)
	}
	if err != nil {
		return nil, err
	}
	line = bytes.TrimSuffix(line, []byte("\r\n"))
	if bytes.ContainsAny(line, "\r\n") {
		return nil, c.violation("a bare CR or LF: %.200q", line)
	}
	return line, nil
}

func (c *session) checkLength(line []byte) error {
	if len(line)+len("\r\n") > maxLine {
		return c.violation("a line over %d bytes: %.60q", maxLine, line)
	}
	return nil
}

// checkWaiting catches a client that has sent more when it had to wait for a reply (RFC 2920, 3.1).
func (c *session) checkWaiting(after Stage) error {
	mayPipeline := c.offers("PIPELINING") && slices.Contains([]Stage{MAIL, RCPT, Dot, RSET}, after)
	if c.reader.Buffered() > 0 && !mayPipeline {
		return c.violation("more without waiting for the reply to %s", after)
	}
	return nil
}

func (c *session) readData() (Data, error) {
	var data Data
	for {
		line, err := c.readLine()
		if err != nil {
			return nil, err
		}
		if string(line) == "." {
			return data, c.checkWaiting(Dot)
		}
		line = bytes.TrimPrefix(line, []byte("."))
		if err := c.checkLength(line); err != nil {
			return nil, err
		}
		data = append(append(data, line...), "\r\n"...)
	}
}

// violation fails the test, and returns an error that ends the session.
func (c *session) violation(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	c.server.locked(func() {
		if !c.server.finished {
			c.server.t.Errorf("smtptest: on connection %d the client sent %v", c.step.Connection, err)
		}
	})
	return err
}
