//go:build linux

package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"net"
	"strings"
)

// A session is one connection to the sink.
type session struct {
	sink       *sink
	conn       net.Conn
	in         *bufio.Reader
	out        []byte
	secure     bool
	inMail     bool
	recipients []int
	over       bool
}

func newSession(s *sink, conn net.Conn) *session {
	c := &session{sink: s, conn: conn}
	c.in = bufio.NewReaderSize(c, 128<<10)
	return c
}

func (c *session) run() {
	c.answer(atGreeting, "220 sink.example.net ESMTP")
	for !c.over {
		line, err := c.in.ReadSlice('\n')
		if err != nil || len(line) < len(dataCommand) { // no command is shorter
			break
		}
		c.obey(line)
	}
	_ = c.flush()
	_ = c.conn.Close()
}

// Read fills c.in, and so runs only when every command so far has been read. That is when replies are due (RFC 2920).
func (c *session) Read(p []byte) (int, error) {
	if err := c.flush(); err != nil {
		return 0, err
	}
	return c.conn.Read(p)
}

func (c *session) flush() error {
	if len(c.out) == 0 {
		return nil
	}
	_, err := c.conn.Write(c.out)
	c.out = c.out[:0]
	return err
}

func (c *session) reply(text string) {
	if text != hangUp {
		c.out = append(append(c.out, text...), "\r\n"...)
	}
	c.over = text == hangUp || strings.HasPrefix(text, "421") || strings.HasPrefix(text, "221")
}

// answer replies with text and returns true, unless a fault strikes.
func (c *session) answer(at step, text string) bool {
	fault, struck := c.sink.faults.draw(at)
	if struck {
		text = fault
	}
	c.reply(text)
	return !struck
}

func (c *session) obey(line []byte) {
	var verb [4]byte
	for i := range verb {
		verb[i] = line[i] &^ ('a' - 'A')
	}
	switch string(verb[:]) {
	case "EHLO", "HELO":
		c.answer(atGreeting, c.extensions())
	case "STAR":
		c.startTLS()
	case "MAIL":
		c.recipients = c.recipients[:0]
		c.inMail = c.answer(atMail, "250 2.1.0 Ok")
	case "RCPT":
		c.addRecipient(line)
	case "DATA":
		c.receive()
	case "RSET":
		c.inMail, c.recipients = false, c.recipients[:0]
		c.reply("250 2.0.0 Ok")
	case "NOOP":
		c.reply("250 2.0.0 Ok")
	case "QUIT":
		c.reply("221 2.0.0 Bye")
	default:
		c.reply("502 5.5.2 Command not recognized")
	}
}

func (c *session) extensions() string {
	text := "250-sink.example.net\r\n250-8BITMIME\r\n250-ENHANCEDSTATUSCODES\r\n"
	if !c.sink.noPipelining {
		text += "250-PIPELINING\r\n"
	}
	if c.sink.startTLS && !c.secure {
		text += "250-STARTTLS\r\n"
	}
	return text + "250 SIZE 104857600"
}

func (c *session) startTLS() {
	if !c.sink.startTLS || c.secure {
		c.reply("502 5.5.1 No TLS here")
		return
	}
	c.reply("220 2.0.0 Ready to start TLS")
	c.over = c.flush() != nil
	c.conn, c.secure = tls.Server(c.conn, c.sink.tls), true
}

func (c *session) addRecipient(line []byte) {
	switch {
	case !c.inMail:
		c.reply("503 5.5.1 Need MAIL command")
	case c.sink.startTLS && !c.secure:
		c.reply("530 5.7.0 Must issue a STARTTLS command first")
	case bytes.Contains(line, []byte("<"+rejectedName)):
		c.reply("550 5.1.1 No such user")
	case c.answer(atRcpt, "250 2.1.5 Ok"):
		c.recipients = append(c.recipients, serialIn(line))
	}
}

func (c *session) receive() {
	if len(c.recipients) == 0 {
		c.reply("554 5.5.1 No valid recipients")
		return
	}
	if !c.answer(atData, "354 Go ahead") {
		return
	}
	header, err := c.sink.headers.read(c.in)
	if err != nil || c.sink.faults.cutsData() || c.skipData() != nil {
		c.over = true
		return
	}
	fault, struck := c.sink.faults.draw(atDot)
	if !struck || fault == hangUp { // hanging up now loses the reply, not the mail
		c.sink.headers.add(header)
		c.sink.tally.arrive(c.recipients, !struck)
	}
	if struck {
		c.reply(fault)
	} else {
		c.reply("250 2.0.0 Ok: queued")
	}
	c.inMail, c.recipients = false, c.recipients[:0]
}

// longestEnvelope is more than the commands for a message with 50 recipients.
const longestEnvelope = 4 * kb

// skipData reads up to and including the final dot. A client sends at most an envelope after that dot before it needs
// a reply, so only the end of each read is searched.
func (c *session) skipData() error {
	const end = "\r\n.\r\n"
	for {
		if _, err := c.in.Peek(len(end)); err != nil {
			return err
		}
		data, _ := c.in.Peek(c.in.Buffered())
		unread := max(len(data)-longestEnvelope, 0)
		if i := bytes.Index(data[unread:], []byte(end)); i >= 0 {
			_, err := c.in.Discard(unread + i + len(end))
			return err
		}
		// The end may straddle two reads.
		_, _ = c.in.Discard(len(data) - len(end) + 1)
	}
}
