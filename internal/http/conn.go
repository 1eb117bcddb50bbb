package http

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"

	"mailq/internal/apps"
	"mailq/internal/budget"
)

// Anyone may make each idle connection hold a request's headers, and a parsed line costs far more than its bytes.
const (
	maxIdleConnections = 2048
	maxRequestsOfAnApp = 4096
	maxHeaderBytes     = 16 << 10
	maxHeaderLines     = 100
)

var errTooManyHeaders = errors.New("too many header lines")

// A listener lays a conn over each socket. While it waits for room for one, it accepts no further one.
type listener struct {
	*net.TCPListener
	connections *budget.Connections
}

func (l listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{TCPConn: socket, inHeaders: true}
	c.closed, c.markClosed = context.WithCancel(context.Background())
	c.place = l.connections.Admit(apps.Client(socket.RemoteAddr().String()), func() { _ = c.Close() })
	return c, nil
}

// A conn keeps the limits on a client that net/http does not.
type conn struct {
	*net.TCPConn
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

// Read judges the lines of one call at the next, since only then is it known that none of them were the body's.
func (c *conn) Read(p []byte) (int, error) {
	if !c.inHeaders {
		return c.TCPConn.Read(p)
	}
	if c.headerLines > maxHeaderLines {
		return 0, errTooManyHeaders
	}
	n, err := c.TCPConn.Read(p[:min(len(p), 512)])
	c.headerLines += bytes.Count(p[:n], []byte{'\n'})
	return n, err
}

func (c *conn) Close() error {
	c.markClosed()
	return c.TCPConn.Close()
}
