package admin

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/backend"
	"mailq/internal/mail"
)

// A mailContent is mail that can be previewed: a queued message, one in the test inbox, or a filled-in template.
type mailContent struct {
	mail.Content
	// source returns the whole message, as a relay gets it. A template has none.
	source func() ([]byte, error)
}

// An opener finds the content that a request names.
type opener func(echo.Context) (mailContent, error)

// serveParts adds the routes that a preview links to.
func serveParts(g routes, base string, open opener, middleware ...echo.MiddlewareFunc) {
	g.GET(base+"/html", withContent(open, serveHTML), middleware...)
	g.GET(base+"/eml", withContent(open, serveSource), middleware...)
	g.GET(base+"/attachments/:index", withContent(open, serveAttachment), middleware...)
}

func withContent(open opener, serve func(echo.Context, mailContent) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		l, err := open(c)
		if err != nil {
			return err
		}
		return serve(c, l)
	}
}

func serveSource(c echo.Context, l mailContent) error {
	source, err := l.source()
	if err != nil {
		return err
	}
	backend.OfferDownload(c, c.Param("id")+".eml", "message/rfc822")
	_, err = c.Response().Write(source)
	return err
}

// serveAttachment never passes on the sender's content type, which could make the file a page or script of ours.
func serveAttachment(c echo.Context, l mailContent) error {
	i, err := strconv.Atoi(c.Param("index"))
	if err != nil || i < 0 || i >= len(l.Attachments) {
		return &refusal{http.StatusNotFound, "The message has no such attachment."}
	}
	backend.OfferDownload(c, cmp.Or(l.Attachments[i].Filename, "attachment"), echo.MIMEOctetStream)
	_, err = c.Response().Write(l.Attachments[i].Content)
	return err
}

// A preview is what the "preview" template shows: a tab for each form of a mail, and its attachments.
type preview struct {
	Problem     string // why there is nothing to show
	Tabs        []string
	Tab         string
	Text        string // of any tab but HTML
	Frame       string
	HasRemote   bool
	ShowsRemote bool
	Attachments []mail.Attachment
	Base        string
	HasSource   bool
	here        url.URL
}

// maxShownText keeps a huge text from freezing the browser. The .eml has all of it.
const maxShownText = 1 << 20

// newPreview takes an opener's results, and the path under which the mail's parts are served.
func newPreview(c echo.Context, base string, l mailContent, err error) preview {
	if err != nil {
		return preview{Problem: err.Error()}
	}
	p := preview{
		Tab: c.QueryParam("view"), Frame: base + "/html?" + c.Request().URL.RawQuery, ShowsRemote: wantsRemote(c),
		Attachments: l.Attachments, Base: base, HasSource: l.source != nil, here: *c.Request().URL,
	}
	if l.HTML != "" {
		p.Tabs = append(p.Tabs, "HTML")
	}
	if l.Text != "" || l.HTML == "" {
		p.Tabs = append(p.Tabs, "Text")
	}
	if p.HasSource {
		p.Tabs = append(p.Tabs, "Headers")
	}
	if !slices.Contains(p.Tabs, p.Tab) {
		p.Tab = p.Tabs[0]
	}
	switch p.Tab {
	case "HTML":
		p.HasRemote = remoteImage.MatchString(l.HTML)
	case "Text":
		if p.Text = l.Text; len(p.Text) > maxShownText {
			p.Text = p.Text[:maxShownText] + "\n\n[Cut here. Download the .eml for the rest.]"
		}
	case "Headers":
		source, err := l.source()
		if err != nil {
			return preview{Problem: err.Error()}
		}
		header, _, _ := bytes.Cut(source, []byte("\r\n\r\n"))
		p.Text = string(header)
	}
	return p
}

// With is this page's URL with one parameter changed.
func (p preview) With(name, value string) string {
	query := p.here.Query()
	query.Set(name, value)
	p.here.RawQuery = query.Encode()
	return p.here.RequestURI() + "#preview"
}
