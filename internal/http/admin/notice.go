package admin

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// A notice is shown once, on the page that an action leads to.
type notice struct {
	Tone string // the class that colours it
	Text string
}

func goodNews(text string) notice { return notice{"good", text} }

func warning(text string) notice { return notice{"warn", text} }

const noticeCookie = "mailq_notice"

// An ending is where an action leads, and what is said there.
type ending struct {
	target string
	notice notice
}

func (e ending) follow(c echo.Context) error {
	if e.notice.Text != "" {
		setCookie(c, noticeCookie, e.notice.Tone+":"+url.QueryEscape(e.notice.Text), time.Minute)
	}
	return c.Redirect(http.StatusSeeOther, ownPage(e.target))
}

// done ends a change that worked: it leads to a page, which shows text once, if there is any.
func done(c echo.Context, target, text string) error { return ending{target, goodNews(text)}.follow(c) }

func takeNotice(c echo.Context) (n notice) {
	cookie, err := c.Cookie(noticeCookie)
	if err != nil || c.Request().Header.Get("X-Keeps-Current") != "" { // another tab's update must not take it
		return n
	}
	dropCookie(c, noticeCookie)
	n.Tone, n.Text, _ = strings.Cut(cookie.Value, ":")
	n.Text, _ = url.QueryUnescape(n.Text)
	return n
}
