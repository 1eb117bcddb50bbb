package http

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
	"mailq/internal/queue"
)

const longestInboxWait = 5 * time.Minute

type inboxList struct {
	Data []inbox.Mail `json:"data"`
}

func (s *server) waitForMail(c echo.Context) error {
	wait, err := durationParam(c, "wait")
	if err != nil {
		return err
	}
	if wait > longestInboxWait {
		return invalid("wait: at most 5m")
	}
	filter := inbox.Filter{Subject: c.QueryParam("subject")}
	if to := c.QueryParam("to"); to != "" {
		address, err := mail.ParseAddress(to)
		if err != nil {
			return invalid("to: %s", err)
		}
		filter.To = address.Spec
	}
	if text := c.QueryParam("email_id"); text != "" {
		// The test inbox shows every app's mail to every key.
		record, err := s.Outbox.Get(c.Request().Context(), apps.Admin(), text)
		if err != nil {
			return err
		}
		filter.MessageID = record.Summary.MessageID
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), wait)
	defer cancel()
	return answer(c, http.StatusOK, inboxList{s.Inbox.Wait(ctx, filter)})
}

func (s *server) rawMail(c echo.Context) error {
	found, ok := s.Inbox.Get(c.Param("id"))
	if !ok {
		return queue.ErrNotFound
	}
	return c.Blob(http.StatusOK, "message/rfc822", found.Raw)
}

func (s *server) clearInbox(c echo.Context) error {
	s.Inbox.Clear()
	return c.NoContent(http.StatusNoContent)
}
