package http

import (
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

// Admit takes the holder of the key that a request has shown, or the zero Caller for a wrong key, and returns when
// the client may know which. A holder's request then has its app's budget.Account.
func (g Gate) Admit(c echo.Context, caller apps.Caller) error {
	request := c.Request()
	ctx, client := request.Context(), g.Proxies.Client(request.RemoteAddr, request.Header.Values(echo.HeaderXForwardedFor))
	if err := g.Brake.Wait(ctx, client, caller); err != nil || caller == (apps.Caller{}) {
		return err
	}
	return g.charge(c, caller.App())
}

// charge puts a request's memory and connection on an app's account.
func (g Gate) charge(c echo.Context, app string) error {
	request := c.Request()
	c.SetRequest(request.WithContext(budget.WithAccount(request.Context(), g.Buffers.Account(app))))
	return connOf(request).place.Work(app)
}
