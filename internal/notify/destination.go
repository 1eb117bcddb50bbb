// Package notify posts over HTTP from the queue: alerts to Discord and Slack, and webhooks to the app. It also
// watches the queue, and raises mailq's own alerts.
package notify

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/breaker"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

// A Destination is a URL with an outlet of its own, and the manners of whoever answers there.
type Destination struct {
	lane    queue.Lane
	name    string // as it starts a sentence
	url     string // a secret
	senders int
	// compose turns a job's payload into a request.
	compose func(id queue.ID, payload []byte) (request, error)
	// read finds in a reply what HTTP alone does not say.
	read func(reply) reading
	// whenGone says, after its name, why nothing more is posted.
	whenGone string
	disabled bool // nothing is posted from the start
	// These are called, if set, after each post, and for each job that finds the URL gone.
	heard  func(*Answer)
	onGone func(context.Context)
}

// A reading is a destination's own sense of a reply.
type reading struct {
	words string        // an explanation that cannot hold the URL
	wait  time.Duration // before the next post
	final bool          // if it is a failure, the same post would fail again
	gone  bool          // the URL must not be used again
}

const (
	unstatedRest = 5 * time.Second // for a 429 that names no wait
	longestRest  = time.Hour
)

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

// A sender is shared by the goroutines of one outlet.
type sender struct {
	*Destination
	client  *http.Client
	sockets *socketShare
	goneAt  atomic.Pointer[time.Time] // when the URL was last said not to exist
}

func (s *sender) deliver(ctx context.Context, job *queue.Job, payload []byte) (outcome queue.Outcome, rest time.Duration) {
	outcome, rest = s.attempt(ctx, job, payload)
	if s.goneAt.Load() != nil && s.onGone != nil {
		s.onGone(ctx)
	}
	return outcome, rest
}

func (s *sender) attempt(ctx context.Context, job *queue.Job, payload []byte) (outcome queue.Outcome, rest time.Duration) {
	// Only a person's retry, made since, is a reason to think that a URL has come back.
	if gone := s.goneAt.Load(); s.disabled || gone != nil && (job.FirstDueAt.Before(*gone) || len(job.History) == 0) {
		return queue.Outcome{Fault: s.gone("not posted")}, 0
	}
	release, ok := s.sockets.take(ctx)
	if !ok {
		return queue.Outcome{Fault: &breaker.Fault{Blame: breaker.Nobody}}, 0
	}
	defer release()
	request, err := s.compose(job.ID, payload)
	if err != nil {
		return queue.Outcome{Reason: queue.Render, Fault: &breaker.Fault{Permanent: true, Cause: "What was stored cannot be read", Reply: err.Error()}}, 0
	}
	reply, err := post(ctx, s.client, s.url, request)
	switch {
	case err == nil:
		s.note(reply.describe(""), reply.status/100 == 2)
		return s.judge(reply)
	case ctx.Err() != nil:
		return queue.Outcome{Fault: &breaker.Fault{Blame: breaker.Nobody}}, 0
	default:
		s.note(explain(err), false)
		return queue.Outcome{Fault: failure(breaker.Unanswered, s.name+" could not be reached", explain(err))}, 0
	}
}

func (s *sender) note(words string, taken bool) {
	if s.heard != nil {
		s.heard(&Answer{time.Now(), words, taken})
	}
}

// judge decides what a reply means for the job, and how long the whole outlet must rest.
func (s *sender) judge(r reply) (outcome queue.Outcome, rest time.Duration) {
	read, limited := s.read(r), r.status == http.StatusTooManyRequests
	words, cause := r.describe(read.words), s.name+" answered "+r.describe("")
	wait := min(cmp.Or(read.wait, r.retryAfter()), longestRest)
	if limited {
		wait = cmp.Or(wait, unstatedRest)
	}
	if limited || r.outage() || read.wait > 0 {
		rest = wait
	}
	switch {
	case r.status/100 == 2:
		s.goneAt.Store(nil)
		return queue.Outcome{Reply: words}, rest
	case limited:
		return queue.Outcome{Fault: &breaker.Fault{Blame: breaker.Nobody, Cause: cause, Reply: words}, Wait: wait}, rest
	case read.gone:
		s.goneAt.Store(new(time.Now()))
		return queue.Outcome{Fault: s.gone(words)}, rest
	case read.final:
		return queue.Outcome{Fault: &breaker.Fault{Permanent: true, Cause: cause, Reply: words}}, rest
	case r.outage():
		return queue.Outcome{Fault: failure(breaker.Unanswered, cause, words), Wait: wait}, rest
	default:
		return queue.Outcome{Fault: failure(breaker.Unclear, cause, words), Wait: wait}, rest
	}
}

// failure is one that may be the post's or the destination's.
func failure(blame breaker.Blame, cause, reply string) *breaker.Fault {
	return &breaker.Fault{Blame: blame, Cause: cause, Reply: reply, Code: reply, Advice: "Check the URL, and the service that answers there."}
}

func (s *sender) gone(reply string) *breaker.Fault {
	return &breaker.Fault{Permanent: true, Cause: s.name + " " + s.whenGone, Reply: reply}
}
