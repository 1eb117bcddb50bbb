package admin

import (
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

type inboxView struct {
	Q       string
	Mails   []inbox.Mail
	More    bool
	Dev     bool
	Open    inbox.Mail
	Follows bool // no mail was picked, so the newest is open
	Preview preview
	Origin  string
}

const inboxInView = 200

func (s *site) inbox(c echo.Context) (err error) {
	view := inboxView{Q: strings.TrimSpace(c.QueryParam("q")), Follows: c.Param("id") == "", Origin: originOf(c)}
	search := outbox.InboxSearch{Filter: inbox.Filter{Text: view.Q}}
	found, more, err := s.Inbox.List(c.Request().Context(), callerOf(c), search, inboxInView)
	if err != nil {
		return err
	}
	view.Mails, view.More, view.Dev = found[:min(len(found), inboxInView)], more || len(found) > inboxInView, s.Dev
	if !view.Follows {
		view.Open, err = s.inboxMail(c, c.Param("id"))
	} else if len(found) > 0 {
		view.Open, err = s.inboxMail(c, found[0].ID)
	}
	if err != nil {
		return err
	}
	if view.Open.ID != "" {
		l, err := s.readCaptured(view.Open)
		view.Preview = newPreview(c, "/admin/inbox/"+view.Open.ID, l, err)
	}
	return show(s, c, page{File: "inbox", Title: "Inbox", Section: "inbox", Live: true}, view)
}

func (s *site) inboxMail(c echo.Context, id string) (inbox.Mail, error) {
	captured, err := s.Inbox.Get(c.Request().Context(), callerOf(c), id)
	if errors.Is(err, queue.ErrNotFound) {
		return captured, &refusal{http.StatusNotFound, "This mail is no longer in the inbox."}
	}
	return captured, err
}

func (s *site) openCaptured(c echo.Context) (letter, error) {
	captured, err := s.inboxMail(c, c.Param("id"))
	if err != nil {
		return letter{}, err
	}
	return s.readCaptured(captured)
}

func (s *site) readCaptured(captured inbox.Mail) (letter, error) {
	l := letter{mail.Content{HTML: captured.HTML, Text: captured.Text}, func() ([]byte, error) { return captured.Raw, nil }}
	if len(captured.Attachments) == 0 {
		return l, nil
	}
	// The inbox keeps the files' content only as part of the raw message.
	message, err := s.Composer.AcceptRaw("", captured.To, captured.Raw, captured.ReceivedAt)
	if err == nil {
		l.Content, err = message.Content()
	}
	return l, err
}

func (s *site) clearInbox(c echo.Context) error {
	if err := s.Inbox.Clear(c.Request().Context(), callerOf(c)); err != nil {
		return err
	}
	return done(c, "/admin/inbox", "")
}
