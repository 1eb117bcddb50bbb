// Package backend is what the API and the pages have in common: the services behind them, the actions that both record
// in the audit trail, and sheets in and out.
package backend

import (
	"context"
	"log/slog"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/feedback"
	"mailq/internal/http/gate"
	"mailq/internal/intake"
	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/dnscheck"
	"mailq/internal/notify"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

// Services are what the API and the pages stand in front of.
type Services struct {
	Gate     gate.Gate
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
	Chats    notify.Chats
	Links    *apps.Links
	Dev      bool // this is `mailq dev`

	Suppressions *suppress.List
	// PublicURL has no slash at its end. It is empty if there is none.
	PublicURL string
	// ReloadFailure is why the files were last not reloaded, or nil.
	ReloadFailure func() error
	// BeforeRequest is set by `mailq dev` alone.
	BeforeRequest func()
}

// Audit records what the caller of a request has just done.
func (s *Services) Audit(c echo.Context, action apps.Action, target string) {
	s.Apps.Audit(gate.Caller(c), action, target)
}

// SetPaused pauses or resumes all sending.
func (s *Services) SetPaused(c echo.Context, paused bool) error {
	change, action := s.Queue.Resume, apps.ResumedQueue
	if paused {
		change, action = s.Queue.Pause, apps.PausedQueue
	}
	if err := change(); err != nil {
		return err
	}
	s.Audit(c, action, "")
	return nil
}

// Flush makes delayed mail due at once, and returns how much that was.
func (s *Services) Flush(c echo.Context) (int, error) {
	count, err := s.Queue.Flush(c.Request().Context())
	if err == nil {
		s.Audit(c, apps.FlushedQueue, apps.Messages(count))
	}
	return count, err
}

// FindEmail returns the email that a request's path names, among those that its caller sees.
func (s *Services) FindEmail(c echo.Context) (outbox.Record, error) {
	return s.Outbox.GetMail(c.Request().Context(), gate.Caller(c), c.Param("id"))
}

// ChangeEmail applies a change to the email that a request's path names.
func (s *Services) ChangeEmail(c echo.Context, action apps.Action, change func(context.Context, queue.ID) error) (queue.ID, error) {
	record, err := s.FindEmail(c)
	if err != nil {
		return 0, err
	}
	if err := change(c.Request().Context(), record.ID); err != nil {
		return 0, err
	}
	s.Audit(c, action, apps.Of(record.ID.String(), record.Owner))
	return record.ID, nil
}

// Reschedule is ChangeEmail for the time at which it goes.
func (s *Services) Reschedule(c echo.Context, at time.Time) (queue.ID, error) {
	return s.ChangeEmail(c, apps.RescheduledEmail, func(ctx context.Context, id queue.ID) error { return s.Queue.Reschedule(ctx, id, at) })
}

// FindBulk returns the bulk job that a request's path names, among those that its caller sees.
func (s *Services) FindBulk(c echo.Context) (bulk.Job, error) {
	id, err := queue.ParseID(c.Param("id"))
	if err != nil {
		return bulk.Job{}, err
	}
	return s.Bulk.Get(c.Request().Context(), gate.Caller(c), id)
}

// ChangeBulk applies a change to the bulk job that a request's path names.
func (s *Services) ChangeBulk(c echo.Context, action apps.Action, change func(context.Context, bulk.Job) error) (queue.ID, error) {
	job, err := s.FindBulk(c)
	if err != nil {
		return 0, err
	}
	if err := change(c.Request().Context(), job); err != nil {
		return 0, err
	}
	s.Audit(c, action, apps.Of(job.ID.String(), job.Owner))
	return job.ID, nil
}

// Origin is the scheme and host by which a request has come.
func Origin(c echo.Context) string { return c.Scheme() + "://" + c.Request().Host }
