// Package http is mailq's API: routes, wire types and errors.
package http

import (
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"golang.org/x/time/rate"

	"mailq/internal/apps"
	"mailq/internal/http/admin"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/suppress"
)

type server struct {
	backend.Services
	metrics   *metrics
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
	maySend, mayLookUp, mayRead, mayCompose := s.require(apps.Send), s.require(apps.LookUp), s.require(apps.ReadBodies), s.require(apps.Compose)
	mayRetry, mayConfigure, mayOperate := s.require(apps.Retry), s.require(apps.Configure), s.require(apps.Operate)

	e.POST("/emails", s.sendEmail, maySend, s.metrics.timeAccept)
	e.POST("/emails/batch", s.sendBatch, maySend, gate.Spooled, s.metrics.timeAccept)
	e.GET("/emails", s.listEmails, mayLookUp, gate.Spooled, takesFilters("status", "limit", "after", "before"))
	e.GET("/emails/:id", s.getEmail, mayLookUp, gate.Spooled)
	e.PATCH("/emails/:id", s.rescheduleEmail, maySend)
	e.POST("/emails/:id/cancel", s.cancelEmail, maySend)
	e.POST("/emails/:id/resend", s.resendEmail, maySend, takes())
	e.GET("/emails/:id/attachments", s.listAttachments, mayRead, gate.Spooled, paged)
	e.GET("/emails/:id/attachments/:attachment", s.getAttachment, mayRead, gate.Spooled)
	e.GET("/emails/:id/attachments/:attachment/download", s.downloadAttachment, s.requireLink, gate.Spooled)
	e.POST("/alerts", s.sendAlert, maySend)
	e.POST("/bulk", s.submitBulk, mayCompose, gate.Spooled, takes())
	e.GET("/bulk/:id", s.getBulk, mayCompose)
	e.POST("/bulk/:id/cancel", s.changeBulk(apps.CanceledBulk, s.Bulk.Cancel), mayCompose)
	e.POST("/bulk/:id/pause", s.changeBulk(apps.PausedBulk, s.Bulk.Pause), mayCompose)
	e.POST("/bulk/:id/resume", s.changeBulk(apps.ResumedBulk, s.Bulk.Resume), mayCompose)
	e.GET("/bulk/:id/rejected.csv", s.ServeRejections, mayCompose)
	e.GET("/bulk/:id/rows.csv", s.ServeRows, mayCompose)

	mayAdd, mayLift, ofSuppressions := s.require(suppress.MayAdd), s.require(suppress.MayLift), takes("origin", "topic")
	e.GET("/suppressions", s.listSuppressions, mayLookUp, takes("origin", "topic", "email", "limit", "after", "before"))
	e.POST("/suppressions", s.addSuppression, mayAdd, takes())
	e.GET("/suppressions/:id", s.getSuppression, mayLookUp, ofSuppressions)
	e.DELETE("/suppressions/:id", s.liftSuppression, mayLift, ofSuppressions)
	e.POST("/suppressions/batch/add", s.addSuppressions, mayAdd, takes())
	e.POST("/suppressions/batch/remove", s.liftSuppressions, mayLift, takes())
	e.GET("/suppressions/export.csv", s.exportSuppressions, s.require(suppress.MayExport), ofSuppressions)
	e.POST("/suppressions/import", s.importSuppressions, mayAdd, takes())
	s.mountPublic(e)

	e.GET("/dead-letters", s.listDeadLetters, mayRetry, gate.Spooled, takesFilters("reason", "lane", "limit", "after", "before"))
	e.POST("/dead-letters/retry", s.retryDeadLetters, mayRetry, takesFilters("reason", "lane"))
	e.POST("/dead-letters/delete", s.deleteDeadLetters, s.require(apps.Delete), takesFilters("reason", "lane"))
	e.POST("/queue/pause", s.setPaused(true), mayOperate)
	e.POST("/queue/resume", s.setPaused(false), mayOperate)
	e.POST("/queue/flush", s.flushQueue, mayOperate)
	e.POST("/erase", s.erase, mayOperate)

	e.GET("/apps", s.listApps, mayConfigure, paged)
	e.POST("/apps", s.addApp, mayOperate)
	e.GET("/apps/:name", s.getApp, mayConfigure)
	e.PATCH("/apps/:name", s.changeApp, mayConfigure)
	e.DELETE("/apps/:name", s.deleteApp, mayOperate)
	e.POST("/apps/:name/cancel", s.cancelAppMail, mayConfigure)
	e.GET("/apps/:name/usage", s.getUsage, mayConfigure, takes("since", "until"))
	e.GET("/api-keys", s.listKeys, mayConfigure, paged)
	e.POST("/api-keys", s.addKey, mayConfigure)
	e.PATCH("/api-keys/:id", s.renameKey, mayConfigure)
	e.DELETE("/api-keys/:id", s.deleteKey, mayConfigure)
	e.GET("/domains", s.listDomains, mayConfigure, paged)
	e.POST("/domains", s.addDomain, mayConfigure)
	e.GET("/domains/:id", s.getDomain, mayConfigure)
	e.PATCH("/domains/:id", s.updateDomain, mayConfigure)
	e.DELETE("/domains/:id", s.deleteDomain, mayConfigure)
	e.POST("/domains/:id/verify", s.verifyDomain, mayConfigure)
	e.GET("/webhooks", s.listWebhooks, mayConfigure, paged)
	e.POST("/webhooks", s.addWebhook, mayConfigure)
	e.GET("/webhooks/:id", s.getWebhook, mayConfigure)
	e.PATCH("/webhooks/:id", s.changeWebhook, mayConfigure)
	e.DELETE("/webhooks/:id", s.deleteWebhook, mayConfigure)
	e.POST("/webhooks/:id/signing-secret/rotate", s.rotateWebhookSecret, mayConfigure)

	mayEdit := s.require(apps.EditTemplates)
	e.GET("/templates", s.listTemplates, mayEdit, paged)
	e.POST("/templates", s.addTemplate, mayEdit)
	e.GET("/templates/:id", s.getTemplate, mayEdit)
	e.PATCH("/templates/:id", s.changeTemplate, mayEdit)
	e.DELETE("/templates/:id", s.deleteTemplate, mayEdit)
	e.POST("/templates/:id/publish", s.publishTemplate, mayEdit)
	e.POST("/templates/:id/duplicate", s.duplicateTemplate, mayEdit)
	e.GET("/audit", s.listAudit, mayOperate, paged)

	e.GET("/metrics", s.metrics.serve, s.require(apps.ReadMetrics))
	e.GET("/health", s.health)
	e.GET(livePath, live)
	e.GET("/health/queue", s.queueHealth, takes("max_age"))
	e.GET("/openapi.yaml", serveOpenAPI)

	e.GET("/inbox", s.waitForMail, mayRead, gate.Spooled, takes("to", "subject", "email_id", "wait"))
	e.GET("/inbox/:id/raw", s.rawMail, mayRead, gate.Spooled)
	e.DELETE("/inbox", s.clearInbox, maySend, takes())

	admin.Mount(e, s.Services)
	return e
}
