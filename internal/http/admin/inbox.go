package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
)

type inboxView struct {
	Q       string
	Mails   []inbox.Mail
	Total   int
	Open    inbox.Mail
	Follows bool // no mail was picked, so the newest is open
	Preview preview
	Origin  string
}

const inboxInView = 200

func (s *site) inbox(c echo.Context) (err error) {
	view := inboxView{Q: strings.TrimSpace(c.QueryParam("q")), Follows: c.Param("id") == "", Origin: originOf(c)}
	noWait, cancel := context.WithCancel(c.Request().Context())
	cancel()
	wanted := strings.ToLower(view.Q)
	found := slices.DeleteFunc(slices.Clone(s.Inbox.Wait(noWait, inbox.Filter{})), func(m inbox.Mail) bool {
		return !strings.Contains(strings.ToLower(m.Subject+"\n"+strings.Join(m.To, "\n")), wanted)
	})
	view.Mails, view.Total = found[:min(len(found), inboxInView)], len(found)
	if !view.Follows {
		if view.Open, err = s.capturedOf(c); err != nil {
			return err
		}
	} else if len(found) > 0 {
		view.Open = found[0]
	}
	if view.Open.ID != "" {
		l, err := s.readCaptured(view.Open)
		view.Preview = newPreview(c, "/admin/inbox/"+view.Open.ID, l, err)
	}
	return show(s, c, page{File: "inbox", Title: "Inbox", Section: "inbox", Live: true}, view)
}

func (s *site) capturedOf(c echo.Context) (inbox.Mail, error) {
	captured, ok := s.Inbox.Get(c.Param("id"))
	if !ok {
		return captured, &refusal{http.StatusNotFound, "This mail is no longer in the inbox."}
	}
	return captured, nil
}

func (s *site) openCaptured(c echo.Context) (letter, error) {
	captured, err := s.capturedOf(c)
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
	s.Inbox.Clear()
	return done(c, "/admin/inbox", "")
}
