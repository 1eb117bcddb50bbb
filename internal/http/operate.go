package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/mail"
)

type pauseState struct {
	Paused bool `json:"paused"`
}

func (s *server) pauseQueue(c echo.Context) error {
	if err := s.Queue.Pause(); err != nil {
		return err
	}
	return answer(c, http.StatusOK, pauseState{true})
}

func (s *server) resumeQueue(c echo.Context) error {
	if err := s.Queue.Resume(); err != nil {
		return err
	}
	return answer(c, http.StatusOK, pauseState{false})
}

func (s *server) flushQueue(c echo.Context) error {
	count, err := s.Queue.Flush(c.Request().Context())
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, counted{count})
}

type erasure struct {
	Address string `json:"address"`
}

func (s *server) erase(c echo.Context) error {
	request, err := decode[erasure](c)
	if err != nil {
		return err
	}
	if request.Address == "" {
		return missing("address: say whose mail to erase")
	}
	address, err := mail.ParseAddress(request.Address)
	if err != nil {
		return invalid("address: %s", err)
	}
	count, err := s.Queue.Erase(c.Request().Context(), address.Spec)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, counted{count})
}
