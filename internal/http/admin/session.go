package admin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"mailq/internal/apps"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"
)

const (
	sessionCookie = "mailq_admin"
	sessionLength = 12 * time.Hour
	callerField   = "caller"
)

// newSession is an expiry time, signed with the admin key. So every node knows it, and a new key ends it.
func newSession(key string, expires time.Time) string {
	until := strconv.FormatInt(expires.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("mailq admin session until " + until))
	return until + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func validSession(key, session string, now time.Time) bool {
	until, _, _ := strings.Cut(session, ".")
	seconds, err := strconv.ParseInt(until, 10, 64)
	return err == nil && now.Unix() < seconds && hmac.Equal([]byte(session), []byte(newSession(key, time.Unix(seconds, 0))))
}

// identify returns the zero Caller for a request with neither a session nor a key.
func (s *site) identify(r *http.Request) apps.Caller {
	if cookie, err := r.Cookie(sessionCookie); err == nil && validSession(s.Keys.AdminSecret(), cookie.Value, s.Queue.Now()) {
		return apps.Admin()
	}
	caller, _ := s.Keys.Bearer(r.Header.Get(echo.HeaderAuthorization))
	return caller
}

// callerOf is the zero Caller on the pages that need no sign-in.
func callerOf(c echo.Context) apps.Caller {
	caller, _ := c.Get(callerField).(apps.Caller)
	return caller
}

func (s *site) requireAdmin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		switch caller := s.identify(request); {
		case caller.May(apps.Operate):
			c.Set(callerField, caller)
			return next(c)
		case request.Method == http.MethodGet:
			return s.askForKey(c, http.StatusUnauthorized, signInView{Next: request.URL.RequestURI()})
		default:
			return s.askForKey(c, http.StatusUnauthorized, signInView{Problem: "You were signed out, so nothing was changed."})
		}
	}
}

type signInView struct {
	Next    string // where to go afterwards
	Problem string
}

func (s *site) askForKey(c echo.Context, status int, view signInView) error {
	if status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="mailq"`)
	}
	return show(s, c, page{File: "sign-in", Title: "Sign in", Status: status}, view)
}

// signInPage takes a key from the URL under `mailq dev` alone: URLs end up in logs and histories.
func (s *site) signInPage(c echo.Context) error {
	if s.Inbox != nil && c.QueryParams().Has("key") {
		return s.tryKey(c, c.QueryParams())
	}
	return s.askForKey(c, http.StatusOK, signInView{})
}

func (s *site) signIn(c echo.Context) error {
	if _, err := readForm(c); err != nil {
		return err
	}
	return s.tryKey(c, c.Request().PostForm)
}

func (s *site) tryKey(c echo.Context, form url.Values) error {
	right := s.Keys.Caller(strings.TrimSpace(form.Get("key"))).May(apps.Operate)
	s.guessing.slow(right)
	if !right {
		return s.askForKey(c, http.StatusUnauthorized, signInView{form.Get("next"), "That is not the admin key."})
	}
	setCookie(c, sessionCookie, newSession(s.Keys.AdminSecret(), s.Queue.Now().Add(sessionLength)), sessionLength)
	return c.Redirect(http.StatusSeeOther, ownPage(form.Get("next")))
}

func (s *site) signOut(c echo.Context) error {
	dropCookie(c, sessionCookie)
	return done(c, "/admin/sign-in", "You are signed out.")
}

// ownPage returns target if that is one of these pages, and else the overview.
func ownPage(target string) string {
	u, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(path.Clean(u.Path), "/admin/") {
		return "/admin"
	}
	return (&url.URL{Path: path.Clean(u.Path), RawQuery: u.RawQuery}).String()
}

func setCookie(c echo.Context, name, value string, life time.Duration) {
	// Origin tells of HTTPS even when a proxy does not.
	secure := c.Scheme() == "https" || strings.HasPrefix(c.Request().Header.Get(echo.HeaderOrigin), "https:")
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/admin", MaxAge: int(life.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}

func dropCookie(c echo.Context, name string) { setCookie(c, name, "", -time.Second) }

// A brake slows sign-ins after a run of wrong keys. It refuses none, so a stranger cannot lock the admin out.
type brake struct {
	mistakes *rate.Limiter
}

const (
	freeMistakes = 3
	brakeDelay   = 2 * time.Second
)

func newBrake() *brake { return &brake{rate.NewLimiter(rate.Every(20*time.Second), freeMistakes)} }

// slow delays the right key too, or a guesser would not have to wait for the answer.
func (b *brake) slow(right bool) {
	if b.mistakes.Tokens() < 1 || !right && !b.mistakes.Allow() {
		time.Sleep(brakeDelay)
	}
}
