package admin

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"mailq/internal/apps"
	"mailq/internal/http/gate"

	"github.com/labstack/echo/v4"
)

const (
	sessionCookie = "mailq_admin"
	// longestNext fits the sign-in form however it is escaped.
	longestNext = maxSignInForm / 4
)

// identify returns the zero Caller for a request with neither a key nor a session.
func (s *site) identify(c echo.Context) (apps.Caller, error) {
	caller, err := s.Apps.Keys.Bearer(c.Request().Header.Get(echo.HeaderAuthorization))
	switch {
	case len(c.Request().CookiesNamed(sessionCookie)) > 0 && !caller.May(apps.SignIn): // a proxy may add a token of its own
		_, caller, err = s.sessionOf(c)
		return caller, err
	case errors.Is(err, apps.ErrNoKey):
		return caller, nil
	default:
		return caller, s.Gate.Admit(c, caller)
	}
}

// sessionOf returns the zero Caller unless the request has a session that still holds.
func (s *site) sessionOf(c echo.Context) (session apps.Session, nobody apps.Caller, err error) {
	cookie, err := c.Cookie(sessionCookie)
	if err != nil {
		return session, nobody, nil //nolint:nilerr // it has none
	}
	session, caller := s.Sessions.Verify(cookie.Value)
	if err := s.Gate.Admit(c, caller); err != nil {
		return session, nobody, err
	}
	if caller.May(apps.SignIn) {
		if over, err := s.Sessions.Over(c.Request().Context(), session); err != nil {
			return session, nobody, err
		} else if !over {
			return session, caller, nil
		}
	}
	dropCookie(c, sessionCookie) // or a page left open would keep sending it, and its client be slowed for guessing
	return session, nobody, nil
}

// require lets a signed-in viewer through who has a right, and asks a stranger to sign in.
func (s *site) require(right apps.Right) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := c.Request()
			caller, err := s.identify(c)
			switch {
			case err != nil:
				return err
			case !caller.May(apps.SignIn) && request.Method == http.MethodGet:
				return s.askForKey(c, http.StatusUnauthorized, signInView{Next: request.URL.RequestURI()})
			case !caller.May(apps.SignIn):
				return s.askForKey(c, http.StatusUnauthorized, signInView{ownPage(request.Referer()), "You were signed out, so nothing was changed."})
			}
			gate.SetCaller(c, caller)
			if !caller.May(right) {
				return apps.ErrForbidden
			}
			return next(c)
		}
	}
}

type signInView struct {
	Next    string // where to go afterwards
	Problem string
}

func (s *site) askForKey(c echo.Context, status int, view signInView) error {
	if len(view.Next) > longestNext {
		view.Next, _, _ = strings.Cut(view.Next[:longestNext], "?")
	}
	if status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="mailq"`)
	}
	return show(s, c, page{File: "sign-in", Title: "Sign in", Status: status}, view)
}

// signInPage takes a key from the URL under `mailq dev` alone: URLs end up in logs and histories.
func (s *site) signInPage(c echo.Context) error {
	if s.Dev && c.QueryParams().Has("key") {
		return s.tryKey(c, c.QueryParam("key"), c.QueryParam("next"))
	}
	return s.askForKey(c, http.StatusOK, signInView{Next: c.QueryParam("next")})
}

func (s *site) signIn(c echo.Context) error {
	if _, err := readFormUpTo(c, maxSignInForm); err != nil {
		return err
	}
	request := c.Request()
	key, next := request.PostForm.Get("key"), request.PostForm.Get("next")
	request.Form, request.PostForm = nil, nil // thousands of fields must not wait in the brake
	return s.tryKey(c, key, next)
}

func (s *site) tryKey(c echo.Context, key, next string) error {
	key = strings.TrimSpace(key)
	caller := s.Apps.Keys.Caller(key)
	if err := s.Gate.Admit(c, caller); err != nil {
		return err
	}
	if !caller.May(apps.SignIn) {
		return s.askForKey(c, http.StatusUnauthorized, signInView{next, "That is not the admin key, nor an operator's."})
	}
	s.Apps.Audit(caller, apps.SignedIn, "")
	setCookie(c, sessionCookie, s.Sessions.Start(key), apps.SessionLength)
	return c.Redirect(http.StatusSeeOther, ownPage(next))
}

func (s *site) signOut(c echo.Context) error {
	session, caller, err := s.sessionOf(c)
	if caller.May(apps.SignIn) {
		err = s.Sessions.End(session)
		s.Apps.Audit(caller, apps.SignedOut, "")
	}
	dropCookie(c, sessionCookie)
	if err != nil {
		return &refusal{http.StatusServiceUnavailable, "This browser is signed out, but mailq could not record that. " +
			"A copy of its cookie would work until it expires, or your key changes."}
	}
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
