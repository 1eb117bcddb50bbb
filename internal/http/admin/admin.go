// Package admin serves the pages under /admin. They are rendered on the server, and work without JavaScript.
//
// A page is a handler in routes, a file in pages/ that defines "main", and perhaps a line in nav.go.
package admin

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
)

type site struct {
	backend.Services
	pages   pages
	assets  assets
	repeats repeats
}

// Mount adds the pages to e.
func Mount(e *echo.Echo, services backend.Services) {
	s := &site{Services: services, assets: loadAssets()}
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
	needs(apps.Operate).POST("/pause", s.setPaused(true))
	needs(apps.Operate).POST("/resume", s.setPaused(false))
	needs(apps.Operate).POST("/flush", s.tryNow)

	needs(apps.Retry).GET("/failed", s.failedSends)
	needs(apps.Export).GET("/failed/export.csv", s.exportFailed)
	needs(apps.Retry).GET("/failed/retry", s.askToRetry)
	needs(apps.Retry).POST("/failed/retry", s.act(s.retryFailed))
	needs(apps.Delete).GET("/failed/delete", s.askToDelete)
	needs(apps.Delete).POST("/failed/delete", s.act(s.deleteFailed))

	needs(apps.LookUp).GET("/mail", s.allMail)
	needs(apps.LookUp).GET("/mail/:id", s.message, gate.Spooled)
	needs(apps.Send).POST("/mail/:id/cancel", s.cancel)
	needs(apps.Send).POST("/mail/:id/send-now", s.sendNow)
	serveParts(needs(apps.ReadBodies), "/mail/:id", s.openMessage, gate.Spooled)

	s.setupRoutes(needs(apps.Operate))

	compose := needs(apps.Compose)
	s.bulkRoutes(compose)
	compose.GET("/templates", s.templates)
	compose.POST("/templates/send", s.sendTest)
	compose.GET("/templates/html", withContent(s.openTemplate, serveHTML))
	s.editorRoutes(needs(apps.EditTemplates))

	s.suppressionRoutes(needs)
	s.webhookRoutes(needs(apps.Configure))

	read := needs(apps.ReadBodies)
	read.GET("/inbox", s.inbox, gate.Spooled)
	read.GET("/inbox/:id", s.inbox, gate.Spooled)
	needs(apps.Delete).GET("/inbox/clear", s.askToClearInbox)
	needs(apps.Delete).POST("/inbox/clear", s.act(s.clearInbox))
	serveParts(read, "/inbox/:id", s.openCaptured, gate.Spooled)
}

// home is the overview, which is of the whole server, or else the first page that an app's operator may see.
func (s *site) home(c echo.Context) error {
	if !gate.Caller(c).May(apps.Oversee) {
		return c.Redirect(http.StatusSeeOther, "/admin/mail")
	}
	return s.overview(c)
}

const pagePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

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
