package notify

import (
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// suppressed is why an email.suppressed event's recipients did not get the mail. Type and Reason are Resend's words.
type suppressed struct {
	Type       string       `json:"type"`
	Reason     string       `json:"reason,omitempty"`
	Origin     queue.Origin `json:"origin"`
	Message    string       `json:"message"`
	Recipients []string     `json:"recipients"`
}

// nameSuppressed makes To the recipients that the event is about, as Resend does.
func (data *eventData) nameSuppressed(recipients []queue.Recipient) {
	first := recipients[0]
	data.To = nil
	for _, r := range recipients {
		data.To = append(data.To, r.Address)
	}
	data.Suppressed = &suppressed{Type: "OnAccountSuppressionList", Origin: first.Origin, Message: first.Cause, Recipients: data.To}
	if first.Origin == queue.OriginBounce || first.Origin == queue.OriginComplaint {
		data.Suppressed.Reason = "previous_" + string(first.Origin)
	}
}

// Announce is the queue's hook for a new suppression. One that holds for all apps is told to no app's own endpoint.
func (w *Webhooks) Announce(s queue.Suppression) []queue.Draft {
	const eventType = "suppression.added"
	app := s.App
	if app == store.EveryApp {
		app = everyApp
	}
	return w.drafts(eventType, app, func() queue.Draft {
		d := draft(webhookLane, eventType, mail.Normal, struct {
			Type      string            `json:"type"`
			CreatedAt time.Time         `json:"created_at"`
			Data      queue.Suppression `json:"data"`
		}{eventType, s.CreatedAt.UTC(), s})
		d.Recipients = []string{s.Address}
		return d
	})
}
