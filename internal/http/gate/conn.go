package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"

	"mailq/internal/apps"
	"mailq/internal/budget"
)

// A client needs no key to make a connection hold headers, and a parsed line takes far more memory than its bytes.
const (
	maxIdleConnections = 2048
	maxRequestsOfAnApp = 4096
	maxHeaderBytes     = 16 << 10
	maxHeaderLines     = 100
)

var errTooManyHeaders = errors.New("too many header lines")

// Serve runs a server on a TCP listener, within the limits on connections. With a TLS configuration it speaks HTTPS.
func Serve(server *http.Server, l net.Listener, secure *tls.Config) error {
	server.ConnContext, server.ConnState, server.MaxHeaderBytes = connContext, followState, maxHeaderBytes
	return server.Serve(listener{l.(*net.TCPListener), budget.NewConnections(maxIdleConnections, maxRequestsOfAnApp), secure})
}

// TLS is for Request.TLS, which net/http leaves nil since a conn hides its TLS.
func TLS(r *http.Request) *tls.ConnectionState {
	if secure, ok := connOf(r).stream.(*tls.Conn); ok {
		return new(secure.ConnectionState())
	}
	return nil
}

// A listener wraps each socket in a conn. While it waits for room for one, it accepts no other.
type listener struct {
	*net.TCPListener
	connections *budget.Connections
	tls         *tls.Config // nil for plain HTTP
}

func (l listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{stream: socket, inHeaders: true}
	if l.tls != nil {
		c.stream = tls.Server(socket, l.tls)
	}
	c.closed, c.markClosed = context.WithCancel(context.Background())
	c.place = l.connections.Admit(apps.Client(socket.RemoteAddr().String()), func() {
		c.markClosed()
		_ = socket.Close() // not the stream: closing TLS writes an alert, which may block
	})
	return c, nil
}

// A stream is a socket, or TLS over one.
type stream interface {
	net.Conn
	CloseWrite() error
}

// A conn keeps the limits on a client that net/http does not. It lies above TLS, where header lines can be counted.
// The limits take a connection to carry one request at a time, so HTTP/2 is not offered.
type conn struct {
	stream
	place      *budget.Connection
	closed     context.Context
	markClosed context.CancelFunc

	inHeaders   bool
	headerLines int
}

type connKey struct{}

// connContext ends when a connection is evicted, which net/http would not notice before it has read the body.
func connContext(ctx context.Context, socket net.Conn) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(socket.(*conn).closed, cancel)
	return context.WithValue(ctx, connKey{}, socket)
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func followState(socket net.Conn, state http.ConnState) {
	switch c := socket.(*conn); state {
	case http.StateActive: // the headers have been read
		c.inHeaders = false
	case http.StateIdle:
		c.inHeaders, c.headerLines = true, 0
		c.place.Rest()
	case http.StateClosed, http.StateHijacked:
		c.place.Close()
	case http.StateNew:
	}
}

// Read counts header lines. What one call has read may end in the body, so the count is checked only if net/http asks
// for more of the headers.
func (c *conn) Read(p []byte) (int, error) {
	if !c.inHeaders {
		return c.stream.Read(p)
	}
	if c.headerLines > maxHeaderLines {
		return 0, errTooManyHeaders
	}
	n, err := c.stream.Read(p[:min(len(p), 512)])
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		_, _ = io.WriteString(notTLS.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS: use https:// in the URL.\n")
		_ = notTLS.Conn.Close()
	}
	c.headerLines += bytes.Count(p[:n], []byte{'\n'})
	return n, err
}

func (c *conn) Close() error {
	c.markClosed()
	return c.stream.Close()
}
