package http

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
)

const callerField = "caller"

// callerOf is the zero Caller on a route that requires no key.
func callerOf(c echo.Context) apps.Caller {
	caller, _ := c.Get(callerField).(apps.Caller)
	return caller
}

func (s *server) require(right apps.Right) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			caller, err := s.Keys.Bearer(c.Request().Header.Get(echo.HeaderAuthorization))
			if !errors.Is(err, apps.ErrNoKey) {
				err = cmp.Or(s.gate.Admit(c, caller), err)
			}
			if err != nil {
				return err
			}
			if !caller.May(right) {
				return &apiError{http.StatusUnauthorized, "restricted_api_key", "this API key may not call " + c.Path() + ": use the admin key"}
			}
			c.Set(callerField, caller)
			return next(c)
		}
	}
}
