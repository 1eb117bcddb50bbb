// Package gate holds the limits on clients that the API and the pages share: on wrong keys, connections, memory and pace.
package gate

import (
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
)

// A Gate stands between clients and every handler that takes a key, in the API and the pages alike.
type Gate struct {
	Brake   *apps.Brake
	Proxies apps.Proxies
	Buffers *budget.Buffers
}

// Admit must be told of every key or cookie that a request shows: its holder, or the zero Caller for a wrong one.
// It delays a client that has been guessing. A holder's request then has its app's budget.Account.
func (g Gate) Admit(c echo.Context, caller apps.Caller) error {
	request := c.Request()
	ctx, client := request.Context(), g.Proxies.Client(request.RemoteAddr, request.Header.Values(echo.HeaderXForwardedFor))
	if err := g.Brake.Wait(ctx, client, caller); err != nil || caller == (apps.Caller{}) {
		return err
	}
	return g.Charge(c, caller.App())
}

// Charge puts a request's memory and connection on an app's account.
func (g Gate) Charge(c echo.Context, app string) error {
	request := c.Request()
	c.SetRequest(request.WithContext(budget.WithAccount(request.Context(), g.Buffers.Account(app))))
	return connOf(request).place.Work(app)
}

const callerField = "caller"

// SetCaller says for whom a request is handled.
func SetCaller(c echo.Context, caller apps.Caller) { c.Set(callerField, caller) }

// Caller is the zero Caller on a route that requires no key.
func Caller(c echo.Context) apps.Caller {
	caller, _ := c.Get(callerField).(apps.Caller)
	return caller
}

// Body returns a request's body. Reading fails if it comes too slowly, or with an *http.MaxBytesError past limit.
func Body(c echo.Context, limit int64) io.Reader {
	w := c.Response().Writer
	return budget.Paced(http.MaxBytesReader(w, c.Request().Body, limit), http.NewResponseController(w).SetReadDeadline)
}
