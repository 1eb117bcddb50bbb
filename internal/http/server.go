package http

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/budget"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
)

// quickStart is how long the first requests are held for the database, so that an ordinary start refuses none.
const quickStart = time.Second

// A Server can listen before there is a database. Until Open it answers /health/live, and 503 to all else.
type Server struct {
	*http.Server
	started time.Time
	opened  chan struct{}
	routes  http.Handler
	api     *server
}

// NewServer returns a server that is yet to be given a listener. Requests that wait for something end with ctx.
func NewServer(ctx context.Context, log *slog.Logger) *Server {
	s := &Server{started: time.Now(), opened: make(chan struct{})}
	starting := echo.New()
	starting.GET(livePath, live)
	starting.HTTPErrorHandler = func(_ error, c echo.Context) { s.answerEarly(c) }
	s.Server = &http.Server{
		Handler: normalized(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.TLS = gate.TLS(r)
			select {
			case <-s.opened:
				s.routes.ServeHTTP(w, r)
			default:
				starting.ServeHTTP(w, r)
			}
		})),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       budget.LongestStall,
		WriteTimeout:      20 * time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	return s
}

// Serve answers on a TCP listener, within the limits on connections. With a TLS configuration it speaks HTTPS.
func (s *Server) Serve(l net.Listener, secure *tls.Config) error {
	return gate.Serve(s.Server, l, secure)
}

// Open puts the API and the pages to work.
func (s *Server) Open(services backend.Services) {
	api := &server{Services: services, metrics: newMetrics(services.Queue)}
	api.outageLog.Interval = 10 * time.Second
	s.api, s.routes = api, api.routes()
	close(s.opened)
}

// Public returns a second server, for only what recipients and providers must reach. It is for after Open.
func (s *Server) Public(ctx context.Context) *Server {
	public := NewServer(ctx, s.api.Log)
	public.routes = s.api.publicRoutes()
	close(public.opened)
	return public
}

func (s *Server) answerEarly(c echo.Context) {
	select {
	case <-s.opened:
		s.routes.ServeHTTP(c.Response().Writer, c.Request())
	case <-time.After(time.Until(s.started.Add(quickStart))):
		c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
		(&apiError{http.StatusServiceUnavailable, "storage_unavailable", "mailq is waiting for its database: try again later"}).answer(c)
	}
}

// normalized cleans the path, since a base URL that ends in a slash gives //emails, and routes HEAD as GET, for monitors.
func normalized(router http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = path.Clean(r.URL.Path)
		if r.Method == http.MethodHead {
			r = r.Clone(r.Context()) // net/http leaves out the body only while its own request says HEAD
			r.Method = http.MethodGet
		}
		router.ServeHTTP(w, r)
	})
}
