package http

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
)

// quickStart is how long the first requests are held for the database, so that an ordinary start refuses none.
const quickStart = time.Second

// A Server can listen before there is a database. Until Open it answers /health/live, and 503 to all else.
type Server struct {
	*http.Server
	gate    *gate
	started time.Time
	opened  chan struct{}
	routes  http.Handler
}

// Clients is how a Server treats those who call it.
type Clients struct {
	Brake   *apps.Brake
	Proxies apps.Proxies
	Buffers *budget.Buffers
}

// NewServer returns a server that is yet to be given a listener. Requests that wait for something end with ctx.
func NewServer(ctx context.Context, clients Clients, log *slog.Logger) *Server {
	s := &Server{started: time.Now(), opened: make(chan struct{})}
	s.gate = &gate{Clients: clients, connections: budget.NewConnections(maxIdleConnections, maxRequestsOfAnApp)}
	starting := echo.New()
	starting.GET(livePath, live)
	starting.HTTPErrorHandler = func(_ error, c echo.Context) { s.answerEarly(c) }
	s.Server = &http.Server{
		Handler: forgiving(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-s.opened:
				s.routes.ServeHTTP(w, r)
			default:
				starting.ServeHTTP(w, r)
			}
		})),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       s.gate.connect,
		ConnState:         s.gate.follow,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       budget.LongestStall,
		WriteTimeout:      20 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10, // which anyone may make each connection hold
	}
	return s
}

// Open puts the API and the pages to work.
func (s *Server) Open(services Services) {
	api := &server{Services: services, gate: s.gate, metrics: newMetrics(services.Queue)}
	api.outageLog.Interval = 10 * time.Second
	s.routes = api.routes()
	close(s.opened)
}

func (s *Server) answerEarly(c echo.Context) {
	select {
	case <-s.opened:
		s.routes.ServeHTTP(c.Response().Writer, c.Request())
	case <-time.After(time.Until(s.started.Add(quickStart))):
		c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
		_ = answer(c, http.StatusServiceUnavailable,
			&apiError{http.StatusServiceUnavailable, "storage_unavailable", "mailq is waiting for its database: try again later"})
	}
}

const livePath = "/health/live"

func live(c echo.Context) error { return answer(c, http.StatusOK, liveness{"ok"}) }
