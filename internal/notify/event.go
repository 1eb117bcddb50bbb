package notify

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// EventTypes lists the events that mailq posts.
func EventTypes() []string {
	return []string{
		"email.sent", "email.scheduled", "email.delivery_delayed", "email.failed",
		"email.delivered", "email.bounced", "email.complained", "email.suppressed", "suppression.added",
	}
}

// isEventType also takes Resend's other events, so that a program which asks for them can still make its endpoint.
func isEventType(name string) bool {
	subject, _, isDotted := strings.Cut(name, ".")
	if slices.Contains([]string{"contact", "domain", "inbox", "suppression", "topic"}, subject) {
		return isDotted && len(name) <= 40 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz._") == ""
	}
	others := []string{"email.opened", "email.clicked", "email.received"}
	return slices.Contains(EventTypes(), name) || slices.Contains(others, name)
}

// event is a webhook's body, as Resend's SDKs type it.
type event struct {
	Type      string    `json:"type"`
	CreatedAt time.Time `json:"created_at"`
	Data      eventData `json:"data"`
}

type eventData struct {
	EmailID     queue.ID          `json:"email_id"`
	App         string            `json:"app"`
	CreatedAt   time.Time         `json:"created_at"`
	MessageID   string            `json:"message_id"`
	From        string            `json:"from"`
	To          []string          `json:"to"`
	Subject     string            `json:"subject"`
	Tags        map[string]string `json:"tags,omitempty"`
	Headers     []mail.Header     `json:"headers,omitempty"`
	TemplateID  string            `json:"template_id,omitempty"`
	Withheld    []string          `json:"withheld,omitempty"`
	ScheduledAt *time.Time        `json:"scheduled_at,omitempty"`
	Delayed     *problem          `json:"delayed,omitempty"`
	Failed      *problem          `json:"failed,omitempty"`
	Suppressed  *suppressed       `json:"suppressed,omitempty"`
	Bounce      *bounce           `json:"bounce,omitempty"`
}

type problem struct {
	Reason     queue.Reason `json:"reason,omitempty"`
	Cause      string       `json:"cause"`
	Reply      string       `json:"reply"`
	Recipients []string     `json:"recipients,omitempty"` // those that failed; any others have the mail
}

// Events is the queue's hook. It turns what happens to mail into a job for each endpoint that wants to know.
func (w *Webhooks) Events(e queue.Event) []queue.Draft {
	if len(w.current.Load().byApp) == 0 || e.Job.Lane != queue.Mail {
		return nil
	}
	eventType := "email." + string(e.Status)
	return w.drafts(eventType, e.Job.Owner, func() queue.Draft {
		d := draft(webhookLane, store.WebhookSubject(eventType, e.Job.ID), mail.Normal, event{eventType, e.At.UTC(), w.dataOf(e)})
		d.Recipients = e.Job.Recipients // by which erasing an address finds it
		return d
	})
}

// drafts has a job for each endpoint that wants an app's events of a type. If there is none, it never calls write.
func (w *Webhooks) drafts(eventType, app string, write func() queue.Draft) (drafts []queue.Draft) {
	listening := w.current.Load().byApp
	endpoints := listening[everyApp]
	if app != everyApp {
		endpoints = slices.Concat(endpoints, listening[app])
	}
	var d queue.Draft
	for _, endpoint := range endpoints {
		if !slices.Contains(endpoint.Events, eventType) {
			continue
		}
		if drafts == nil {
			d = write()
		}
		d.Owner, d.Domain = app, endpoint.route() // apps take turns at an endpoint that they share
		drafts = append(drafts, d)
	}
	return drafts
}

func (w *Webhooks) dataOf(e queue.Event) eventData {
	var summary mail.Summary
	_ = json.Unmarshal(e.Job.Summary, &summary) // we wrote it
	labels := mail.LabelsOf(w.payloadOf(e.Job))
	data := eventData{
		EmailID: e.Job.ID, App: e.Job.Owner, CreatedAt: e.Job.ID.Time().UTC(), MessageID: summary.MessageID,
		From: summary.From, To: append([]string{}, summary.To...), Subject: summary.Subject, Tags: map[string]string{},
		Headers: labels.Headers, TemplateID: labels.Template,
	}
	for _, tag := range summary.Tags {
		data.Tags[tag.Name] = tag.Value
	}
	switch e.Status {
	case queue.Delivered, queue.Complained:
		data.To = []string{e.Recipient}
	case queue.Bounced:
		data.To, data.Bounce = []string{e.Recipient}, bounceOf(e)
	case queue.Scheduled:
		data.ScheduledAt = new(e.Job.DueAt.UTC())
	case queue.Suppressed:
		data.nameSuppressed(e.Suppressed())
	case queue.Delayed:
		data.Delayed = &problem{Cause: e.Cause, Reply: e.Reply}
	case queue.Failed:
		data.Failed = &problem{Reason: e.Reason, Cause: e.Cause, Reply: e.Reply}
	}
	for _, r := range e.Recipients() {
		if r.Withheld {
			data.Withheld = append(data.Withheld, r.Address)
		} else if failed := data.Failed; failed != nil && r.Status == queue.Failed {
			failed.Recipients = append(failed.Recipients, r.Address)
			failed.Reply = cmp.Or(r.Reply, failed.Reply) // the attempt's own may be the others' 250
		}
	}
	return data
}

// payloadOf is nil if the database does not give it. The outcome cannot wait for that, and neither can its event.
func (w *Webhooks) payloadOf(job *queue.Job) []byte {
	if job.Payload != nil {
		return job.Payload
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	payload, _ := w.store.Payload(ctx, job.ID)
	return payload
}
