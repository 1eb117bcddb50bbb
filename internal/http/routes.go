// Package http is mailq's API: routes, wire types and errors.
package http

import (
	"net/http"
	"path"

	"github.com/goccy/go-json"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"golang.org/x/time/rate"

	"mailq/internal/apps"
	pages "mailq/internal/http/admin"
	"mailq/internal/notify"
	"mailq/internal/suppress"
)

// Services are what the API stands in front of: all that the pages do, and a little more.
type Services struct {
	pages.Services
	Chats notify.Chats
	Links *apps.Links
	// BeforeRequest is set by `mailq dev` alone.
	BeforeRequest func()
}

type server struct {
	Services
	gate    Gate
	metrics *metrics
	// outageLog keeps an outage under load from flooding the log.
	outageLog rate.Sometimes
}

func (s *server) newRouter() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.answerError
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: s.logPanic}))
	return e
}

func (s *server) routes() *echo.Echo {
	e := s.newRouter()
	if s.BeforeRequest != nil {
		e.Use(func(next echo.HandlerFunc) echo.HandlerFunc { s.BeforeRequest(); return next }) // Echo chains them for each request
	}
	sender, looker, reader, composer := s.require(apps.Send), s.require(apps.LookUp), s.require(apps.ReadBodies), s.require(apps.Compose)
	retrier, configurer, admin, large := s.require(apps.Retry), s.require(apps.Configure), s.require(apps.Operate), s.gate.Spooled

	e.POST("/emails", s.sendEmail, sender, s.metrics.timeAccept)
	e.POST("/emails/batch", s.sendBatch, sender, large, s.metrics.timeAccept)
	e.GET("/emails", s.listEmails, looker, large, takesFilters("status", "limit", "after", "before"))
	e.GET("/emails/:id", s.withRoomForEmail(s.getEmail), looker, large)
	e.PATCH("/emails/:id", s.rescheduleEmail, sender)
	e.POST("/emails/:id/cancel", s.cancelEmail, sender)
	e.POST("/emails/:id/resend", s.resendEmail, sender, takes())
	e.GET("/emails/:id/attachments", s.withAttachments(s.listAttachments), reader, large, paged)
	e.GET("/emails/:id/attachments/:attachment", s.withAttachments(s.getAttachment), reader, large)
	e.GET("/emails/:id/attachments/:attachment/download", s.withAttachments(downloadAttachment), s.requireLink, large)
	e.POST("/alerts", s.sendAlert, sender)
	e.POST("/bulk", s.submitBulk, composer, large, takes())
	e.GET("/bulk/:id", s.getBulk, composer)
	e.POST("/bulk/:id/cancel", s.changeBulk(apps.CanceledBulk, s.Bulk.Cancel), composer)
	e.POST("/bulk/:id/pause", s.changeBulk(apps.PausedBulk, s.Bulk.Pause), composer)
	e.POST("/bulk/:id/resume", s.changeBulk(apps.ResumedBulk, s.Bulk.Resume), composer)
	e.GET("/bulk/:id/rejected.csv", s.getBulkRejections, composer)
	e.GET("/bulk/:id/rows.csv", s.getBulkRows, composer)

	adder, lifter, ofSuppressions := s.require(suppress.MayAdd), s.require(suppress.MayLift), takes("origin", "topic")
	e.GET("/suppressions", s.listSuppressions, looker, takes("origin", "topic", "email", "limit", "after", "before"))
	e.POST("/suppressions", s.addSuppression, adder, takes())
	e.GET("/suppressions/:id", s.getSuppression, looker, ofSuppressions)
	e.DELETE("/suppressions/:id", s.liftSuppression, lifter, ofSuppressions)
	e.POST("/suppressions/batch/add", s.addSuppressions, adder, takes())
	e.POST("/suppressions/batch/remove", s.liftSuppressions, lifter, takes())
	e.GET("/suppressions/export.csv", s.exportSuppressions, s.require(suppress.MayExport), ofSuppressions)
	e.POST("/suppressions/import", s.importSuppressions, adder, takes())
	s.mountPublic(e)

	e.GET("/dead-letters", s.listDeadLetters, retrier, large, takesFilters("reason", "lane", "limit", "after", "before"))
	e.POST("/dead-letters/retry", s.retryDeadLetters, retrier, takesFilters("reason", "lane"))
	e.POST("/dead-letters/delete", s.deleteDeadLetters, s.require(apps.Delete), takesFilters("reason", "lane"))
	e.POST("/queue/pause", s.pauseQueue, admin)
	e.POST("/queue/resume", s.resumeQueue, admin)
	e.POST("/queue/flush", s.flushQueue, admin)
	e.POST("/erase", s.erase, admin)

	e.GET("/apps", s.listApps, configurer, paged)
	e.POST("/apps", s.addApp, admin)
	e.GET("/apps/:name", s.getApp, configurer)
	e.PATCH("/apps/:name", s.changeApp, configurer)
	e.DELETE("/apps/:name", s.deleteApp, admin)
	e.POST("/apps/:name/cancel", s.cancelAppMail, configurer)
	e.GET("/apps/:name/usage", s.getUsage, configurer, takes("since", "until"))
	e.GET("/api-keys", s.listKeys, configurer, paged)
	e.POST("/api-keys", s.addKey, configurer)
	e.PATCH("/api-keys/:id", s.renameKey, configurer)
	e.DELETE("/api-keys/:id", s.deleteKey, configurer)
	e.GET("/domains", s.listDomains, configurer, paged)
	e.POST("/domains", s.addDomain, configurer)
	e.GET("/domains/:id", s.getDomain, configurer)
	e.PATCH("/domains/:id", s.updateDomain, configurer)
	e.DELETE("/domains/:id", s.deleteDomain, configurer)
	e.POST("/domains/:id/verify", s.verifyDomain, configurer)
	e.GET("/webhooks", s.listWebhooks, configurer, paged)
	e.POST("/webhooks", s.addWebhook, configurer)
	e.GET("/webhooks/:id", s.getWebhook, configurer)
	e.PATCH("/webhooks/:id", s.changeWebhook, configurer)
	e.DELETE("/webhooks/:id", s.deleteWebhook, configurer)
	e.POST("/webhooks/:id/signing-secret/rotate", s.rotateWebhookSecret, configurer)
	editor := s.require(apps.EditTemplates)
	e.GET("/templates", s.listTemplates, editor, paged)
	e.POST("/templates", s.addTemplate, editor)
	e.GET("/templates/:id", s.getTemplate, editor)
	e.PATCH("/templates/:id", s.changeTemplate, editor)
	e.DELETE("/templates/:id", s.deleteTemplate, editor)
	e.POST("/templates/:id/publish", s.publishTemplate, editor)
	e.POST("/templates/:id/duplicate", s.duplicateTemplate, editor)
	e.GET("/audit", s.listAudit, admin, paged)

	e.GET("/metrics", s.metrics.serve, s.require(apps.ReadMetrics))
	e.GET("/health", s.health)
	e.GET(livePath, live)
	e.GET("/health/queue", s.queueHealth, takes("max_age"))
	e.GET("/openapi.yaml", serveOpenAPI)

	e.GET("/inbox", s.waitForMail, reader, large, takes("to", "subject", "email_id", "wait"))
	e.GET("/inbox/:id/raw", s.rawMail, reader, large)
	e.DELETE("/inbox", s.clearInbox, sender, takes())

	pages.Mount(e, s.Services.Services, s.gate)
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
	response := c.Response()
	response.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	response.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	response.Status = status // it goes out with the first write, which a failure to encode never reaches
	encoder := json.NewEncoder(response)
	encoder.SetEscapeHTML(false) // so that a link can be copied from a terminal
	return encoder.Encode(body)
}
