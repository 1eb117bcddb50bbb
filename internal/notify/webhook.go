package notify

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

const webhookLane = store.Webhooks

// webhookSenders is twice the default for mail, since an app is often slower than a relay.
const webhookSenders = 16

// event is a webhook's body, as Resend's SDKs type it.
type event struct {
	Type      string    `json:"type"`
	CreatedAt time.Time `json:"created_at"`
	Data      eventData `json:"data"`
}

type eventData struct {
	EmailID   queue.ID          `json:"email_id"`
	CreatedAt time.Time         `json:"created_at"`
	MessageID string            `json:"message_id"`
	From      string            `json:"from"`
	To        []string          `json:"to"`
	Subject   string            `json:"subject"`
	Tags      map[string]string `json:"tags,omitempty"`
	Delayed   *setback          `json:"delayed,omitempty"`
	Failed    *setback          `json:"failed,omitempty"`
}

type setback struct {
	Reason     queue.Reason `json:"reason,omitempty"`
	Cause      string       `json:"cause"`
	Reply      string       `json:"reply"`
	Recipients []string     `json:"recipients,omitempty"` // those that failed; any others have the mail
}

// Webhook posts the jobs that Events makes to the app, signed.
func Webhook(endpoint url.URL, signer *standardwebhooks.Webhook) *Destination {
	return &Destination{
		lane: webhookLane, name: "The webhook endpoint", url: endpoint.String(), senders: webhookSenders,
		compose: func(id queue.ID, body []byte) (request, error) {
			now, header := time.Now(), http.Header{}
			signature, err := signer.Sign(id.String(), now, body)
			for _, prefix := range []string{"Webhook-", "Svix-"} {
				header.Set(prefix+"Id", id.String())
				header.Set(prefix+"Timestamp", strconv.FormatInt(now.Unix(), 10))
				header.Set(prefix+"Signature", signature)
			}
			return request{header, body}, err
		},
		// A 401 or a 404 is often a bad deploy, so all but 410 are worth another try. The body is not kept:
		// error pages quote the path.
		read: func(r reply) reading { return reading{final: r.status == http.StatusGone} },
	}
}

// Events is the queue's hook that turns what happens to mail into webhooks.
func Events(e queue.Event) []queue.Draft {
	if e.Job.Lane != queue.Mail || e.Status == queue.Scheduled {
		return nil
	}
	var summary mail.Summary
	_ = json.Unmarshal(e.Job.Summary, &summary) // we wrote it
	body := event{Type: "email." + string(e.Status), CreatedAt: e.At.UTC(), Data: eventData{
		EmailID: e.Job.ID, CreatedAt: e.Job.ID.Time().UTC(), MessageID: summary.MessageID,
		From: summary.From, To: append([]string{}, summary.To...), Subject: summary.Subject, Tags: map[string]string{},
	}}
	for _, tag := range summary.Tags {
		body.Data.Tags[tag.Name] = tag.Value
	}
	switch e.Status {
	case queue.Delayed:
		body.Data.Delayed = &setback{Cause: e.Cause, Reply: e.Reply}
	case queue.Failed:
		body.Data.Failed = failureOf(e)
	}
	d := draft(webhookLane, store.WebhookSubject(body.Type, e.Job.ID), mail.Normal, body)
	d.Recipients = e.Job.Recipients // so that erasing an address finds it
	return []queue.Draft{d}
}

func failureOf(e queue.Event) *setback {
	failure := &setback{Reason: e.Reason, Cause: e.Cause, Reply: e.Reply}
	for _, r := range e.Recipients() {
		if r.Status == queue.Failed {
			failure.Recipients = append(failure.Recipients, r.Address)
			failure.Reply = cmp.Or(r.Reply, failure.Reply) // the attempt's own may be the others' 250
		}
	}
	return failure
}
