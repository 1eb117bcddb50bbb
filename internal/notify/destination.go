// Package notify posts over HTTP from the queue: alerts to Discord and Slack, and webhooks to the app. It also
// watches the queue, and raises mailq's own alerts.
package notify

import (
	"context"
	"net/http"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

// A Destination is a URL that jobs are posted to, and how its requests and replies are written and read.
type Destination struct {
	lane    queue.Lane
	name    string // as it starts a sentence
	url     string // a secret
	senders int
	// compose turns a job's payload into a request.
	compose func(id queue.ID, payload []byte) (request, error)
	// read finds in a reply what HTTP alone does not say.
	read func(reply) replyHints
	// whenGone says, after its name, why nothing more is posted.
	whenGone string
	disabled bool // nothing is posted at all
	// These are called, if set, after each post, and for each job that finds the URL gone.
	onAnswer func(*Answer)
	onGone   func(context.Context)
}

// replyHints are what a destination's reply says beyond its HTTP status.
type replyHints struct {
	words string        // an explanation that cannot hold the URL
	wait  time.Duration // before the next post
	final bool          // if it is a failure, the same post would fail again
	gone  bool          // the URL must not be used again
}

// Outlet returns the destination's senders.
func (d *Destination) Outlet() queue.Outlet { return d.outlet(newClient(d.senders), nil) }

func (d *Destination) outlet(client *http.Client, sockets *socketShare) queue.Outlet {
	s := &sender{Destination: d, client: client, sockets: sockets}
	return queue.Outlet{Lane: d.lane, Name: string(d.lane), Senders: d.senders, Send: queue.Each(s.deliver), Close: client.CloseIdleConnections}
}

// draft makes a job for a lane. about is what lists show of it.
func draft[T any](lane queue.Lane, about string, priority mail.Priority, payload T) queue.Draft {
	d := queue.Draft{Lane: lane, Subject: about, Priority: int(priority)}
	// Both are plain data, so neither can fail.
	d.Summary, _ = json.Marshal(mail.Summary{Subject: about})
	d.Payload, _ = json.Marshal(payload)
	return d
}
