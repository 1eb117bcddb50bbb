//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"strconv"
	"time"
)

const (
	dataCommand = "DATA\r\n"
	replyLimit  = 2 * time.Minute
)

// A client submits requests over one kept-open connection. Both kinds do as little as their protocol allows, since
// they share the processors with the server.
type client interface {
	// submit returns nil when the server has accepted the request.
	submit(request stencil) error
	hangUp()
}

// A wire is a connection that closes when its context ends.
type wire struct {
	conn    net.Conn
	in      *bufio.Reader
	unwatch func() bool
}

func dial(ctx context.Context, addr string) (wire, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return wire{}, err
	}
	unwatch := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return wire{conn, bufio.NewReader(conn), unwatch}, conn.SetDeadline(time.Now().Add(replyLimit))
}

func (w wire) write(parts ...[]byte) error {
	_ = w.conn.SetDeadline(time.Now().Add(replyLimit))
	buffers := net.Buffers(parts)
	_, err := buffers.WriteTo(w.conn)
	return err
}

func (w wire) hangUp() {
	w.unwatch()
	_ = w.conn.Close()
}

type httpClient struct{ wire }

func (c httpClient) submit(request stencil) error {
	if err := c.write(request.head, request.tail); err != nil {
		return err
	}
	status, err := c.in.ReadSlice('\n')
	if err != nil {
		return err
	}
	if bytes.HasPrefix(status, []byte("HTTP/1.1 202")) {
		return c.readBody(io.Discard)
	}
	refusal := bytes.NewBuffer(bytes.Clone(status))
	_ = c.readBody(refusal)
	return fmt.Errorf("the server answered %.400s", refusal)
}

// readBody skips the headers of a response and copies its body to w.
func (c httpClient) readBody(w io.Writer) error {
	length := -1
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return err
		}
		if len(line) <= len("\r\n") {
			break
		}
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length:")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if length >= 0 {
		_, err := io.CopyN(w, c.in, int64(length))
		return err
	}
	if _, err := io.Copy(w, httputil.NewChunkedReader(c.in)); err != nil {
		return err
	}
	_, err := c.in.Discard(len("\r\n"))
	return err
}

type smtpClient struct{ wire }

// dialSMTP opens a session, and signs in if there is a password.
func dialSMTP(ctx context.Context, addr, password string) (smtpClient, error) {
	w, err := dial(ctx, addr)
	if err != nil {
		return smtpClient{}, err
	}
	c := smtpClient{w}
	if err = c.expect("220"); err == nil {
		err = c.command("EHLO app.example.com", "250")
	}
	if err == nil && password != "" {
		err = c.command("AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00"+firstApp+"\x00"+password)), "235")
	}
	if err != nil {
		c.hangUp()
	}
	return c, err
}

// submit pipelines the envelope, and then sends the message.
func (c smtpClient) submit(request stencil) error {
	split := bytes.Index(request.head, []byte(dataCommand)) + len(dataCommand)
	envelope := request.head[:split]
	if err := c.write(envelope); err != nil {
		return err
	}
	for range bytes.Count(envelope, []byte("\n")) - 1 {
		if err := c.expect("250"); err != nil {
			return err
		}
	}
	if err := c.expect("354"); err != nil {
		return err
	}
	if err := c.write(request.head[split:], request.tail); err != nil {
		return err
	}
	return c.expect("250")
}

func (c smtpClient) command(line, code string) error {
	if err := c.write([]byte(line + "\r\n")); err != nil {
		return err
	}
	return c.expect(code)
}

func (c smtpClient) expect(code string) error {
	for {
		line, err := c.in.ReadSlice('\n')
		switch {
		case err != nil:
			return err
		case len(line) <= len(code) || string(line[:len(code)]) != code:
			return fmt.Errorf("the server answered %q, not %s", bytes.TrimSpace(line), code)
		case line[len(code)] != '-':
			return nil
		}
	}
}
