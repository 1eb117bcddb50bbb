package admin

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
)

// A notice is shown once, on the page that an action leads to.
type notice struct {
	Tone string // the class that colours it
	Text string
	Code string // to be copied
}

func goodNews(text string) notice { return notice{Tone: "good", Text: text} }

func warning(text string) notice { return notice{Tone: "warn", Text: text} }

const noticeCookie = "mailq_notice"

// A redirect is where an action leads, and what is said there.
type redirect struct {
	target string
	notice notice
}

func (e redirect) follow(c echo.Context) error {
	if e.notice.Text != "" {
		setCookie(c, noticeCookie, url.Values{"tone": {e.notice.Tone}, "text": {e.notice.Text}, "code": {e.notice.Code}}.Encode(), time.Minute)
	}
	return c.Redirect(http.StatusSeeOther, ownPage(e.target))
}

// done ends a change that worked: it leads to a page, which shows text once, if there is any.
func done(c echo.Context, target, text string) error {
	return redirect{target, goodNews(text)}.follow(c)
}

func takeNotice(c echo.Context) (n notice) {
	cookie, err := c.Cookie(noticeCookie)
	if err != nil || c.Request().Header.Get("X-Keeps-Current") != "" { // another tab that refreshes itself must not use it up
		return n
	}
	dropCookie(c, noticeCookie)
	fields, _ := url.ParseQuery(cookie.Value)
	return notice{fields.Get("tone"), fields.Get("text"), fields.Get("code")}
}
