package http

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
)

const (
	maxIdleConnections = 2048
	maxRequestsOfAnApp = 4096
)

// A gate stands between clients and every handler that takes a key, in the API and the pages alike.
type gate struct {
	Clients
	connections *budget.Connections
	places      sync.Map // from net.Conn to openConnection
}

type placeKey struct{}

// connect is a ConnContext. While it waits for room, the server accepts no further connection.
func (g *gate) connect(ctx context.Context, socket net.Conn) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	place := g.connections.Admit(apps.Client(socket.RemoteAddr().String()), func() { cancel(); _ = socket.Close() })
	g.places.Store(socket, openConnection{place, cancel})
	return context.WithValue(ctx, placeKey{}, place)
}

type openConnection struct {
	*budget.Connection
	cancel context.CancelFunc
}

// follow is a ConnState.
func (g *gate) follow(socket net.Conn, state http.ConnState) {
	stored, _ := g.places.Load(socket)
	switch open := stored.(openConnection); state {
	case http.StateIdle:
		open.Rest()
	case http.StateClosed, http.StateHijacked:
		g.places.Delete(socket)
		open.Close()
		open.cancel()
	case http.StateNew, http.StateActive: // it stays idle until it shows a key
	}
}

// Admit takes the holder of the key that a request has shown, or the zero Caller for a wrong key, and returns when
// the client may know which. A holder's request then has its app's budget.Account.
func (g *gate) Admit(c echo.Context, caller apps.Caller) error {
	request := c.Request()
	ctx, client := request.Context(), g.Proxies.Client(request.RemoteAddr, request.Header.Values(echo.HeaderXForwardedFor))
	if err := g.Brake.Wait(ctx, client, caller); err != nil || caller == (apps.Caller{}) {
		return err
	}
	c.SetRequest(request.WithContext(budget.WithAccount(ctx, g.Buffers.Account(caller.App()))))
	return ctx.Value(placeKey{}).(*budget.Connection).Work(caller.App())
}
