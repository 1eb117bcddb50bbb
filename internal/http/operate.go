package http

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

type pauseState struct {
	Paused bool `json:"paused"`
}

func (s *server) setPaused(paused bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.SetPaused(c, paused); err != nil {
			return err
		}
		return answer(c, http.StatusOK, pauseState{paused})
	}
}

func (s *server) flushQueue(c echo.Context) error {
	count, err := s.Flush(c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, counted{count})
}
