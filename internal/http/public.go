package http

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// mountPublic adds what recipients and providers must reach. None of it takes a key.
func (s *server) mountPublic(e *echo.Echo) {
	e.POST("/feedback/:relay", s.receiveFeedback, s.requireFeedbackSecret)
	e.GET("/unsubscribe/:token", s.withSubscription(s.showUnsubscribe))
	e.POST("/unsubscribe/:token", s.withSubscription(s.unsubscribe))
}

// publicRoutes are all that the second listener has.
func (s *server) publicRoutes() *echo.Echo {
	e := s.newRouter()
	s.mountPublic(e)
	e.RouteNotFound("/*", func(c echo.Context) error { return c.String(http.StatusNotFound, "Not found\n") })
	return e
}
