package http

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// healthTimeout turns a database that hangs into a 503.
const healthTimeout = 3 * time.Second

type liveness struct {
	Status string `json:"status"`
}

func (s *server) health(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), healthTimeout)
	defer cancel()
	if err := s.Queue.Ping(ctx); err != nil {
		return err
	}
	return answer(c, http.StatusOK, liveness{"ok"})
}

type queueHealth struct {
	Pending              int  `json:"pending"`
	Scheduled            int  `json:"scheduled"`
	Dead                 int  `json:"dead"`
	OldestPendingSeconds int  `json:"oldest_pending_seconds"`
	Paused               bool `json:"paused"`
	RelaysUp             int  `json:"relays_up"`
	Accepting            bool `json:"accepting"`
}

func (s *server) queueHealth(c echo.Context) error {
	maxAge, err := durationParam(c, "max_age")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), healthTimeout)
	defer cancel()
	h, err := s.Queue.Health(ctx)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if !h.Space.Accepting() || c.QueryParam("max_age") != "" && h.OldestPending > maxAge {
		status = http.StatusServiceUnavailable
	}
	return answer(c, status, queueHealth{h.Pending, h.Scheduled, h.Dead, int(h.OldestPending.Seconds()), h.Paused, h.RelaysUp(), h.Space.Accepting()})
}

const livePath = "/health/live"

func live(c echo.Context) error { return answer(c, http.StatusOK, liveness{"ok"}) }
