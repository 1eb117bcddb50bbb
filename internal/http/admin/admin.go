// Package admin serves the pages under /admin. They are rendered on the server, and work without JavaScript.
//
// A page is a handler in routes, a file in pages/ that defines "main", and perhaps a line in nav.go.
package admin

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/bulk"
	"mailq/internal/feedback"
	"mailq/internal/input"
	"mailq/internal/intake"
	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/dnscheck"
	"mailq/internal/notify"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

// Services are what the pages stand in front of.
type Services struct {
	Queue    *queue.EmailQueue
	Intake   *intake.Intake
	Outbox   *outbox.Outbox
	Composer *mail.Composer
	Feedback *feedback.Service
	Library  *library.Library
	Bulk     *bulk.Jobs
	Apps     *apps.Directory
	DNS      dnscheck.Checker
	Sessions apps.Sessions
	Log      *slog.Logger
	Webhooks *notify.Webhooks
	Inbox    *outbox.Inbox
	Dev      bool // this is `mailq dev`

	Suppressions *suppress.List
	// PublicURL has no slash at its end. It is empty if there is none.
	PublicURL string
	// ReloadFailure is why the files were last not reloaded, or nil.
	ReloadFailure func() error
}

// A Gate holds the limits on clients that the pages share with the API.
type Gate interface {
	// Admit must hear of every key and cookie that is shown, as its holder or the zero Caller, before the client does.
	Admit(echo.Context, apps.Caller) error
	// Spooled is for a handler with a large answer. Its context ends before the client reads.
	Spooled(echo.HandlerFunc) echo.HandlerFunc
}

type site struct {
	Services
	gate    Gate
	pages   pages
	assets  assets
	repeats repeats
}

// Mount adds the pages to e.
func Mount(e *echo.Echo, services Services, gate Gate) {
	s := &site{Services: services, gate: gate, assets: loadAssets()}
	s.pages = parsePages(s.functions())
	e.GET("/", func(c echo.Context) error { return c.Redirect(http.StatusFound, "/admin") })

	open := e.Group("/admin", s.showErrors, protect)
	open.GET("/assets/:name", s.assets.serve)
	open.GET("/sign-in", s.signInPage)
	open.POST("/sign-in", s.signIn)
	open.POST("/sign-out", s.signOut)
	s.routes(func(right apps.Right) routes { return routes{open, s.require(right)} })
}

// routes adds pages that need one right.
type routes struct {
	group *echo.Group
	guard echo.MiddlewareFunc
}

func (r routes) GET(path string, handler echo.HandlerFunc, more ...echo.MiddlewareFunc) {
	r.group.GET(path, handler, append([]echo.MiddlewareFunc{r.guard}, more...)...)
}

func (r routes) POST(path string, handler echo.HandlerFunc) { r.group.POST(path, handler, r.guard) }

func (s *site) routes(needs func(apps.Right) routes) {
	needs(apps.SignIn).GET("", s.home)
	needs(apps.Operate).POST("/pause", s.pause)
	needs(apps.Operate).POST("/resume", s.resume)
	needs(apps.Operate).POST("/flush", s.tryNow)

	needs(apps.Retry).GET("/failed", s.failedSends)
	needs(apps.Export).GET("/failed/export.csv", s.exportFailed)
	needs(apps.Retry).GET("/failed/retry", s.askToRetry)
	needs(apps.Retry).POST("/failed/retry", s.act(s.retryFailed))
	needs(apps.Delete).GET("/failed/delete", s.askToDelete)
	needs(apps.Delete).POST("/failed/delete", s.act(s.deleteFailed))

	needs(apps.LookUp).GET("/mail", s.allMail)
	needs(apps.LookUp).GET("/mail/:id", s.message, s.gate.Spooled)
	needs(apps.Send).POST("/mail/:id/cancel", s.cancel)
	needs(apps.Send).POST("/mail/:id/send-now", s.sendNow)
	serveParts(needs(apps.ReadBodies), "/mail/:id", s.openMessage, s.gate.Spooled)

	s.setupRoutes(needs(apps.Operate))

	compose := needs(apps.Compose)
	s.bulkRoutes(compose)
	compose.GET("/templates", s.templates)
	compose.POST("/templates/send", s.sendTest)
	compose.GET("/templates/html", withLetter(s.openTemplate, serveHTML))
	s.editorRoutes(needs(apps.EditTemplates))

	s.suppressionRoutes(needs)
	s.webhookRoutes(needs(apps.Configure))

	read := needs(apps.ReadBodies)
	read.GET("/inbox", s.inbox, s.gate.Spooled)
	read.GET("/inbox/:id", s.inbox, s.gate.Spooled)
	needs(apps.Delete).GET("/inbox/clear", s.askToClearInbox)
	needs(apps.Delete).POST("/inbox/clear", s.act(s.clearInbox))
	serveParts(read, "/inbox/:id", s.openCaptured, s.gate.Spooled)
}

// home is the overview, which is of the whole server, or else the first page that an app's operator may see.
func (s *site) home(c echo.Context) error {
	if !callerOf(c).May(apps.Oversee) {
		return c.Redirect(http.StatusSeeOther, "/admin/mail")
	}
	return s.overview(c)
}

const pagePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// These bound every request but an upload, which its handler must bound. Anyone may post the sign-in form.
const maxForm, maxSignInForm = 1 << 20, 8 << 10

// protect tells the browser what a page may do, and refuses changes that another site asks for.
func protect(next echo.HandlerFunc) echo.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, pagePolicy)
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		header.Set(echo.HeaderCacheControl, "no-store")
		header.Set("X-DNS-Prefetch-Control", "off")
		if origins.Check(c.Request()) != nil {
			return &refusal{http.StatusForbidden, "This request came from another site, so nothing was changed. " +
				"If mailq is behind a proxy, have it pass on the Host header."}
		}
		return next(c)
	}
}

// readForm returns the fields of a POST.
func readForm(c echo.Context) (url.Values, error) { return readFormUpTo(c, maxForm) }

func readFormUpTo(c echo.Context, limit int64) (url.Values, error) {
	request := c.Request()
	request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, limit)
	if request.ContentLength > limit || request.ParseForm() != nil {
		return nil, &refusal{http.StatusBadRequest, fmt.Sprintf("The form is damaged, or larger than %d KB.", limit>>10)}
	}
	return request.Form, nil
}

// A refusal is an error that is fit to show.
type refusal struct {
	Status  int
	Message string
}

func (r *refusal) Error() string { return r.Message }

func describe(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	switch {
	case errors.As(err, new(*input.Error)):
		return &refusal{http.StatusUnprocessableEntity, err.Error()}
	case errors.As(err, new(*echo.HTTPError)):
		return &refusal{http.StatusNotFound, "There is no such page."}
	case errors.Is(err, apps.ErrForbidden):
		return &refusal{http.StatusForbidden, "Your role does not allow this."}
	case errors.Is(err, apps.ErrNoSuchApp):
		return &refusal{http.StatusNotFound, capitalized(err.Error()) + "."}
	case errors.Is(err, queue.ErrNotFound):
		return &refusal{http.StatusNotFound, "Nothing has this id. It may have been deleted, or be older than the history that is kept."}
	case errors.Is(err, queue.ErrTooLate):
		return &refusal{http.StatusConflict, "It is " + err.Error() + "."}
	case errors.Is(err, budget.ErrBusy):
		return &refusal{http.StatusServiceUnavailable, "Too many or too large requests are under way. Try again later."}
	case errors.Is(err, budget.ErrNoTempSpace):
		return &refusal{http.StatusServiceUnavailable, "The temporary folder is full. Try again later."}
	case errors.Is(err, queue.ErrFull):
		return &refusal{http.StatusServiceUnavailable, "The queue is full. Try again later."}
	case errors.Is(err, queue.ErrUnavailable):
		return &refusal{http.StatusServiceUnavailable, "The database is out, or its disk is full. Try again later."}
	default:
		return &refusal{http.StatusInternalServerError, "Something went wrong in mailq. Its log says what."}
	}
}

func (s *site) showErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if err == nil {
			return nil
		} else if left := c.Request().Context().Err(); left != nil {
			return left // which is not logged
		}
		described := describe(err)
		if described.Status >= http.StatusInternalServerError {
			s.Log.Error("request failed", "path", c.Path(), "error", err)
		}
		if c.Response().Committed {
			panic(http.ErrAbortHandler) // so that half a download does not pass for a whole one
		}
		return show(s, c, page{File: "error", Title: http.StatusText(described.Status), Status: described.Status}, described)
	}
}
