package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/http/gate"
	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

type messageView struct {
	outbox.Record
	viewer
	Fates   fates
	Path    string
	IsMail  bool
	Urgency mail.Priority
	Preview preview
	// Health is set while mail waits, to say what for.
	Health  *queue.Health
	Pauses  []queue.RelayPause
	AppWait queue.AppWait
	Steps   []step
	// Heard is set if the relay that took it reports what becomes of its mail.
	Heard bool
	// Of a dead letter: whether retention or an erasure has taken its body, and whose suppression a retry would lift.
	BodyGone bool
	Lifts    fates
}

// RelaysOut reports whether the message's relays take no mail at all, rather than none of its kind.
func (v messageView) RelaysOut() bool {
	return !slices.ContainsFunc(v.Pauses, func(p queue.RelayPause) bool {
		return slices.ContainsFunc(v.Health.Relays, func(r queue.RelayHealth) bool { return r.Name == p.Relay && r.Up() })
	})
}

// PartlySent reports whether canceling comes too late for some recipients.
func (v messageView) PartlySent() bool {
	return slices.ContainsFunc(v.Fates, fate.went)
}

// IsDead reports whether the message is a dead letter.
func (v messageView) IsDead() bool { return v.Status == queue.Failed || v.Status == queue.Bounced }

// foreseeRetry finds out what a retry of a dead letter would do.
func (s *site) foreseeRetry(c echo.Context, v *messageView) error {
	ctx := c.Request().Context()
	count, err := s.Outbox.CountDead(ctx, gate.Caller(c), queue.Filter{IDs: []queue.ID{v.ID}})
	if v.BodyGone = count.Skipped > 0; err != nil || v.BodyGone {
		return err
	}
	for _, f := range v.Fates.those(func(f fate) bool { return f.Status == queue.Bounced }) {
		entries, err := s.Queue.SuppressionsOf(ctx, f.Address)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(entries, func(e queue.Suppression) bool { return e.App == v.Owner && e.Origin == queue.OriginBounce }) {
			v.Lifts = append(v.Lifts, f)
		}
	}
	return nil
}

// message shows a record of any lane.
func (s *site) message(c echo.Context) error {
	record, err := s.Outbox.Get(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	view := messageView{Record: record, viewer: viewerOf(c), Fates: fatesOf(record), Path: messagePath(record.ID), IsMail: record.Lane == queue.Mail, Urgency: mail.Priority(record.Priority)}
	p := page{File: "message", Title: cmp.Or(record.Summary.Subject, "Message"), Section: "failed", Live: !record.Status.Final()}
	view.Steps = stepsOf(record)
	view.Heard = len(record.Attempts) > 0 && s.Feedback.IsSetUp(record.Attempts[len(record.Attempts)-1].Relay)
	if view.IsDead() {
		if err := s.foreseeRetry(c, &view); err != nil {
			return err
		}
	}
	if !view.IsMail {
		return show(s, c, p, view)
	}
	l, err := s.open(c.Request().Context(), record)
	if err != nil && !errors.As(err, new(*refusal)) {
		return err
	}
	view.Preview, p.Section = newPreview(c, view.Path, l, err), "mail"
	if p.Live {
		health, err := s.Queue.Health(c.Request().Context())
		if err != nil {
			return err
		}
		view.Health, view.Pauses, view.AppWait = &health, s.pausesHolding(gate.Caller(c), record), s.Queue.AppWait(record.Record)
	}
	return show(s, c, p, view)
}

// pausesHolding returns the pauses that hold a message. A relay's reply may be about another app's mail, so only a
// caller that sees all apps gets more than its code.
func (s *site) pausesHolding(caller apps.Caller, record outbox.Record) []queue.RelayPause {
	pauses := s.Queue.PausesHolding(record.Record)
	for i, p := range pauses {
		if p.Group == "" && !caller.May(apps.Oversee) {
			pauses[i].Fault = new(*p.Fault)
			pauses[i].Fault.Reply = p.Fault.Code
		}
	}
	return pauses
}

func messagePath(id queue.ID) string { return "/admin/mail/" + id.String() }

func (s *site) openMessage(c echo.Context) (mailContent, error) {
	record, err := s.FindEmail(c)
	if err != nil {
		return mailContent{}, err
	}
	return s.open(c.Request().Context(), record)
}

// open holds its share of the memory budget until ctx ends, which under gate.Spooled is when the handler returns.
func (s *site) open(ctx context.Context, record outbox.Record) (mailContent, error) {
	message, err := s.Outbox.Message(ctx, record)
	switch {
	case errors.Is(err, budget.ErrBusy):
		return mailContent{}, describe(err)
	case errors.Is(err, apps.ErrForbidden):
		return mailContent{}, &refusal{http.StatusForbidden, "Your role does not show content."}
	case errors.Is(err, outbox.ErrRemoved):
		return mailContent{}, &refusal{http.StatusGone, "The content has been removed. MAILQ_KEEP_BODIES sets how long it is kept."}
	case errors.Is(err, mail.ErrUnreadable):
		return mailContent{}, &refusal{http.StatusUnprocessableEntity, err.Error()}
	case err != nil:
		return mailContent{}, err
	}
	content, err := message.Content()
	if err != nil {
		return mailContent{}, &refusal{http.StatusUnprocessableEntity, err.Error()}
	}
	return mailContent{content, func() ([]byte, error) { return s.Outbox.Source(record, message) }}, nil
}

func (s *site) cancel(c echo.Context) error {
	id, err := s.ChangeEmail(c, apps.CanceledEmail, s.Queue.CancelWaiting)
	if err != nil {
		return err
	}
	return done(c, messagePath(id), "Canceled. Nothing more is sent.")
}

func (s *site) sendNow(c echo.Context) error {
	id, err := s.Reschedule(c, s.Queue.Now())
	if err != nil {
		return err
	}
	return done(c, messagePath(id), "It is due now.")
}
