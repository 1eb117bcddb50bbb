// Package http is mailq's API: routes, wire types and errors.
package http

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/goccy/go-json"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"golang.org/x/time/rate"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/bulk"
	pages "mailq/internal/http/admin"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
	"mailq/internal/notify"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// Services are what the API stands in front of.
type Services struct {
	Queue    *queue.EmailQueue
	Intake   *intake.Intake
	Outbox   *outbox.Outbox
	Composer *mail.Composer
	Bulk     *bulk.Jobs
	Keys     *apps.Keys
	Log      *slog.Logger
	Chats    notify.Chats
	// Inbox is set by `mailq dev` alone.
	Inbox *inbox.Inbox
}

type server struct {
	Services
	memory  *budget.Uploads
	metrics *metrics
	// outageLog keeps an outage under load from flooding the log.
	outageLog rate.Sometimes
}

// NewServer returns a server that is yet to be given a listener. Requests that wait for something end with ctx.
func NewServer(ctx context.Context, services Services) *http.Server {
	s := &server{Services: services, memory: budget.NewUploads(memoryLimits), metrics: newMetrics(services.Queue)}
	s.outageLog.Interval = 10 * time.Second
	return &http.Server{
		Handler:           forgiving(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(services.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       readTimeout,
		WriteTimeout:      20 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
}

func (s *server) routes() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.answerError
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: s.logPanic}))
	sender, admin := s.require(apps.Send), s.require(apps.Operate)

	e.POST("/emails", s.sendEmail, sender, s.metrics.timeAccept)
	e.POST("/emails/batch", s.sendBatch, sender, s.metrics.timeAccept)
	e.GET("/emails", s.listEmails, sender, takes("q", "status", "limit", "after", "before"))
	e.GET("/emails/:id", s.getEmail, sender)
	e.PATCH("/emails/:id", s.rescheduleEmail, sender)
	e.POST("/emails/:id/cancel", s.cancelEmail, sender)
	e.POST("/alerts", s.sendAlert, sender)
	e.POST("/bulk", s.submitBulk, sender, takes())
	e.GET("/bulk/:id", s.getBulk, sender)
	e.POST("/bulk/:id/cancel", s.cancelBulk, sender)
	e.GET("/bulk/:id/rejected.csv", s.getBulkRejections, sender)

	e.GET("/dead-letters", s.listDeadLetters, admin, takes("q", "reason", "lane", "limit", "after", "before"))
	e.POST("/dead-letters/retry", s.retryDeadLetters, admin, takes("q", "reason", "lane"))
	e.POST("/dead-letters/delete", s.deleteDeadLetters, admin, takes("q", "reason", "lane"))
	e.POST("/queue/pause", s.pauseQueue, admin)
	e.POST("/queue/resume", s.resumeQueue, admin)
	e.POST("/queue/flush", s.flushQueue, admin)
	e.POST("/erase", s.erase, admin)

	e.GET("/metrics", s.metrics.serve, s.require(apps.ReadMetrics))
	e.GET("/health", s.health)
	e.GET("/health/queue", s.queueHealth, takes("max_age"))
	e.GET("/openapi.yaml", serveOpenAPI)

	if s.Inbox != nil {
		e.GET("/inbox", s.waitForMail, sender, takes("to", "subject", "email_id", "wait"))
		e.GET("/inbox/:id/raw", s.rawMail, sender)
		e.DELETE("/inbox", s.clearInbox, sender, takes())
	}
	pages.Mount(e, pages.Services{
		Queue: s.Queue, Intake: s.Intake, Outbox: s.Outbox, Composer: s.Composer, Bulk: s.Bulk,
		Keys: s.Keys, Memory: s.memory, Log: s.Log, Inbox: s.Inbox,
	})
	return e
}

// forgiving routes the //emails of a base URL that ends in a slash, and a monitor's HEAD as a GET.
func forgiving(router http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = path.Clean(r.URL.Path)
		if r.Method == http.MethodHead {
			r = r.Clone(r.Context()) // net/http leaves out the body only while its own request says HEAD
			r.Method = http.MethodGet
		}
		router.ServeHTTP(w, r)
	})
}

func answer[T any](c echo.Context, status int, body T) error {
	encoded, err := json.MarshalWithOption(body, json.DisableHTMLEscape()) // so that a link can be copied from a terminal
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	return c.JSONBlob(status, append(encoded, '\n'))
}
