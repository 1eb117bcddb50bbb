package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
)

type pauseState struct {
	Paused bool `json:"paused"`
}

func (s *server) pauseQueue(c echo.Context) error {
	if err := s.Queue.Pause(); err != nil {
		return err
	}
	s.audit(c, apps.PausedQueue, "")
	return answer(c, http.StatusOK, pauseState{true})
}

func (s *server) resumeQueue(c echo.Context) error {
	if err := s.Queue.Resume(); err != nil {
		return err
	}
	s.audit(c, apps.ResumedQueue, "")
	return answer(c, http.StatusOK, pauseState{false})
}

func (s *server) flushQueue(c echo.Context) error {
	count, err := s.Queue.Flush(c.Request().Context())
	if err != nil {
		return err
	}
	s.audit(c, apps.FlushedQueue, apps.Messages(count))
	return answer(c, http.StatusOK, counted{count})
}
