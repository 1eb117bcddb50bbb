package http

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
)

const appHeader = "X-Mailq-App"

// require lets a caller through that has a right, for the app that the request names, if any.
func (s *server) require(right apps.Right) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := c.Request()
			holder, err := s.Apps.Keys.Bearer(request.Header.Get(echo.HeaderAuthorization))
			if !errors.Is(err, apps.ErrNoKey) {
				err = cmp.Or(s.Gate.Admit(c, holder), err)
			}
			if err != nil {
				return err
			}
			if !holder.May(right) {
				return restricted("this API key may not call " + c.Path() + ": use the admin key")
			}
			named := request.Header.Values(appHeader)
			if len(named) > 1 || len(named) == 1 && named[0] == "" { // as from a variable that a script forgot to set
				return invalid("%s must name one app: leave it out for the whole server", appHeader)
			}
			caller, err := s.Apps.ActFor(request.Context(), holder, request.Header.Get(appHeader))
			if err != nil {
				return fmt.Errorf("%s: %w", appHeader, err)
			}
			if !caller.May(right) {
				return restricted(c.Path() + " is for the whole server: leave out " + appHeader)
			}
			gate.SetCaller(c, caller)
			return next(c)
		}
	}
}

func restricted(message string) *apiError {
	return &apiError{http.StatusUnauthorized, "restricted_api_key", message}
}
