package http

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/mail"
	"mailq/internal/mail/schedule"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// listedEmail is an email in a list.
type listedEmail struct {
	ID queue.ID `json:"id"`
	mail.Summary
	App           string          `json:"app"`
	CreatedAt     time.Time       `json:"created_at"`
	ScheduledAt   *time.Time      `json:"scheduled_at"`
	LastEvent     queue.Status    `json:"last_event"`
	Priority      string          `json:"priority"`
	Mode          apps.Mode       `json:"mode"`
	Recipients    []recipient     `json:"recipients"`
	Attempts      []queue.Attempt `json:"attempts"`
	Reason        *queue.Reason   `json:"reason"`
	Cause         *string         `json:"cause"`
	NextAttemptAt *time.Time      `json:"next_attempt_at"`
}

type recipient struct {
	Address  string       `json:"address"`
	Status   queue.Status `json:"status"`
	Reply    string       `json:"reply"`
	Cause    string       `json:"cause,omitempty"`
	Origin   queue.Origin `json:"origin,omitempty"`   // of the suppression that stopped it
	Withheld bool         `json:"withheld,omitempty"` // by test mode
}

// wholeEmail has no html or text once retention has removed them.
type wholeEmail struct {
	Object string `json:"object"`
	listedEmail
	HTML *string `json:"html"`
	Text *string `json:"text"`
}

func listed(r outbox.Record) listedEmail {
	e := listedEmail{
		ID: r.ID, Summary: r.Summary, App: r.Owner, CreatedAt: r.CreatedAt.UTC(), ScheduledAt: orNull(r.ScheduledAt.UTC()), LastEvent: r.Status,
		Priority: mail.Priority(r.Priority).String(), Recipients: []recipient{}, Attempts: orEmpty(r.Attempts),
		Reason: orNull(r.Reason), Cause: orNull(r.Cause), NextAttemptAt: orNull(r.DueAt.UTC()),
	}
	e.To, e.Cc, e.Bcc, e.ReplyTo, e.Tags = orEmpty(e.To), orEmpty(e.Cc), orEmpty(e.Bcc), orEmpty(e.ReplyTo), orEmpty(e.Tags)
	e.Mode = apps.Live
	if r.Test {
		e.Mode = apps.Test
	}
	for _, to := range r.Recipients {
		e.Recipients = append(e.Recipients, recipient{to.Address, to.Status, to.Reply, to.Cause, to.Origin, to.Withheld})
	}
	return e
}

func (s *server) getEmail(c echo.Context) error {
	record, err := s.FindEmail(c)
	if err != nil {
		return err
	}
	email := wholeEmail{Object: "email", listedEmail: listed(record)}
	// The bodies stay null if the content is gone, does not render, or is not for this caller.
	switch message, err := s.Outbox.Message(c.Request().Context(), record); {
	case err == nil:
		content, _ := message.Content()
		email.HTML, email.Text = orNull(content.HTML), orNull(content.Text)
	case !errors.Is(err, outbox.ErrRemoved) && !errors.Is(err, mail.ErrUnreadable) && !errors.Is(err, apps.ErrForbidden):
		return err
	}
	return answer(c, http.StatusOK, email)
}

func (s *server) listEmails(c echo.Context) error {
	status := queue.Status(c.QueryParam("status"))
	if err := oneOf("status", status, queue.Statuses()); err != nil {
		return err
	}
	filter, err := s.filtered(c, queue.Filter{Lane: queue.Mail, Status: status, Exactly: true})
	if err != nil {
		return err
	}
	return s.list(c, filter, s.Outbox.List)
}

type lister func(context.Context, apps.Caller, queue.Filter, int) ([]outbox.Record, bool, error)

// list answers with the page that limit, after and before ask for.
func (s *server) list(c echo.Context, filter queue.Filter, find lister) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	filter.After, filter.Before = page.after, page.before
	records, more, err := find(c.Request().Context(), gate.Caller(c), filter, page.limit)
	if err != nil {
		return err
	}
	part := listOf[listedEmail]{Object: "list", HasMore: more, Data: make([]listedEmail, len(records))}
	for i, record := range records {
		part.Data[i] = listed(record)
	}
	return answer(c, http.StatusOK, part)
}

type rescheduling struct {
	ScheduledAt string `json:"scheduled_at"`
	ID          string `json:"id"` // the Go SDK repeats it
}

func (s *server) rescheduleEmail(c echo.Context) error {
	request, err := decode[rescheduling](c)
	if err != nil {
		return err
	}
	if request.ScheduledAt == "" {
		return missing("scheduled_at: say when the email should go")
	}
	at, err := schedule.Parse(request.ScheduledAt, s.Queue.Now())
	if err != nil {
		return err
	}
	id, err := s.Reschedule(c, at)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, reference{"email", id})
}

func (s *server) cancelEmail(c echo.Context) error {
	id, err := s.ChangeEmail(c, apps.CanceledEmail, s.Queue.Cancel)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, reference{"email", id})
}
