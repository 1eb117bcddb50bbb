package admin

import (
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/idn"
	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

type inboxView struct {
	viewer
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

func inboxSearch(form url.Values) (outbox.InboxSearch, error) {
	typed, err := outbox.ParseSearch(form.Get("q"))
	return outbox.InboxSearch{Filter: inbox.Filter{Text: typed.Text, ReceivedBy: readTimestamp(form.Get(asOfField))}}, err
}

func (s *site) inbox(c echo.Context) (err error) {
	view := inboxView{viewer: viewerOf(c), Q: strings.TrimSpace(c.QueryParam("q")), Follows: c.Param("id") == "", Origin: backend.Origin(c)}
	search, err := inboxSearch(c.QueryParams())
	if err != nil {
		return err
	}
	found, more, err := s.Inbox.List(c.Request().Context(), gate.Caller(c), search, inboxInView)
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
		l, err := readCaptured(view.Open)
		view.Preview = newPreview(c, "/admin/inbox/"+view.Open.ID, l, err)
	}
	return show(s, c, page{File: "inbox", Title: "Inbox", Section: "inbox", Live: true}, view)
}

func (s *site) inboxMail(c echo.Context, id string) (inbox.Mail, error) {
	captured, err := s.Inbox.Get(c.Request().Context(), gate.Caller(c), id)
	if errors.Is(err, queue.ErrNotFound) {
		return captured, &refusal{http.StatusNotFound, "This mail is no longer in the inbox."}
	}
	return captured, err
}

func (s *site) openCaptured(c echo.Context) (mailContent, error) {
	captured, err := s.inboxMail(c, c.Param("id"))
	if err != nil {
		return mailContent{}, err
	}
	return readCaptured(captured)
}

func readCaptured(captured inbox.Mail) (l mailContent, err error) {
	l = mailContent{mail.Content{HTML: captured.HTML, Text: captured.Text}, func() ([]byte, error) { return captured.Raw, nil }}
	if len(captured.Attachments) > 0 { // the inbox keeps their content only as part of the raw message
		l.Attachments, err = mail.Files(captured.Raw)
	}
	return l, err
}

// A mailLink is a link that was found in a mail.
type mailLink struct {
	Text string
	URL  template.URL // empty unless it is safe to open from these pages
}

var (
	urlScheme      = regexp.MustCompile(`^[a-z][a-z0-9+.-]*:`)
	browserSchemes = []string{"javascript:", "vbscript:", "data:", "blob:", "file:", "filesystem:", "about:", "view-source:"}
)

// Links are those of the open mail. An app's own scheme, which html/template would blank, is what a test wants to follow.
func (v inboxView) Links() (links []mailLink) {
	for _, text := range v.Open.Links {
		found := mailLink{Text: text}
		if scheme := urlScheme.FindString(strings.ToLower(text)); scheme != "" && !slices.Contains(browserSchemes, scheme) {
			found.URL = template.URL(text) //nolint:gosec // its scheme runs nothing here
		}
		links = append(links, found)
	}
	return links
}

func inboxPath(form url.Values) string { return link("/admin/inbox", "q", form.Get("q")) }

func (s *site) clearInbox(c echo.Context, form url.Values) (redirect, error) {
	search, err := inboxSearch(form)
	if err != nil {
		return redirect{}, err
	}
	count, newest, err := s.Inbox.Count(c.Request().Context(), gate.Caller(c), search)
	switch {
	case err != nil:
		return redirect{}, err
	case count == 0:
		return redirect{inboxPath(form), warning("Nothing was changed: that mail has gone already.")}, nil
	case count > 1 && !isConfirmed(form, count):
		return toQuestion(c, form), nil
	}
	search.ReceivedBy = newest[0].ReceivedAt
	if err := s.Inbox.Clear(c.Request().Context(), gate.Caller(c), search); err != nil {
		return redirect{}, err
	}
	s.Audit(c, apps.ClearedInbox, apps.Of(apps.Messages(count), gate.Caller(c).App()))
	return redirect{"/admin/inbox", goodNews("Deleted " + counted(count, "mail") + " from the inbox.")}, nil
}

func (s *site) askToClearInbox(c echo.Context) error {
	search, err := inboxSearch(c.QueryParams())
	if err != nil {
		return err
	}
	count, newest, err := s.Inbox.Count(c.Request().Context(), gate.Caller(c), search)
	if err != nil {
		return err
	} else if count == 0 {
		return redirect{target: "/admin/inbox"}.follow(c) // the browser's Back button has led to a question that is settled
	}
	q := question{
		Title: "Delete " + counted(count, "mail") + " from the inbox?", Count: count, Yes: "Delete " + number(count), No: "Keep", Danger: true,
		Note: "What became of each stays under All mail.", Back: inboxPath(c.QueryParams()),
	}
	q.addFact("Search", idn.Readable(search.Text))
	for _, m := range newest[:min(len(newest), sampleSize)] {
		q.Sample = append(q.Sample, headline(idn.Readable(strings.Join(m.To, ", ")), m.Subject))
	}
	return s.ask(c, "inbox", q, newest[0].ReceivedAt)
}
