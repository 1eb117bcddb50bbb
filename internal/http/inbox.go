package http

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

const (
	longestInboxWait = 5 * time.Minute
	// One answer builds no more of test mode's mail than this, though always the newest.
	inboxMails, inboxBytes = 100, 32 << 20
)

type inboxList struct {
	Data    []inbox.Mail `json:"data"`
	HasMore bool         `json:"has_more,omitempty"`
}

func (s *server) waitForMail(c echo.Context) error {
	wait, err := durationParam(c, "wait")
	if err != nil {
		return err
	}
	if wait > longestInboxWait {
		return invalid("wait: at most 5m")
	}
	search := outbox.InboxSearch{Filter: inbox.Filter{Subject: c.QueryParam("subject")}, EmailID: c.QueryParam("email_id")}
	if to := c.QueryParam("to"); to != "" {
		address, err := mail.ParseAddress(to)
		if err != nil {
			return invalid("to: %s", err)
		}
		search.To = address.Spec
	}
	found, more, err := s.Inbox.Wait(c.Request().Context(), gate.Caller(c), search, inboxMails, wait)
	if err != nil {
		return err
	}
	list, bytes := inboxList{[]inbox.Mail{}, more}, 0
	for _, heading := range found {
		if bytes += heading.StoredSize; bytes > inboxBytes && len(list.Data) > 0 {
			list.HasMore = true
			break
		}
		if whole, err := s.readInbox(c, heading.ID); err == nil {
			list.Data = append(list.Data, whole)
		} else if !errors.Is(err, queue.ErrNotFound) { // as when it has been deleted since
			return err
		}
	}
	return answer(c, http.StatusOK, list)
}

// readInbox lets go of the raw message, and of the memory for it.
func (s *server) readInbox(c echo.Context, id string) (inbox.Mail, error) {
	ctx, release := context.WithCancel(c.Request().Context())
	defer release()
	whole, err := s.Inbox.Get(ctx, gate.Caller(c), id)
	whole.Raw = nil
	return whole, err
}

func (s *server) rawMail(c echo.Context) error {
	found, err := s.Inbox.Get(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "message/rfc822", found.Raw)
}

func (s *server) clearInbox(c echo.Context) error {
	if err := s.Inbox.Clear(c.Request().Context(), gate.Caller(c), outbox.InboxSearch{}); err != nil {
		return err
	}
	s.Audit(c, apps.ClearedInbox, apps.Of("inbox", gate.Caller(c).App()))
	return c.NoContent(http.StatusNoContent)
}
