package notify

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/queue"
)

// A sender is shared by the goroutines of one outlet.
type sender struct {
	*Destination
	client  *http.Client
	sockets *socketShare
	goneAt  atomic.Pointer[time.Time] // when the URL was last said not to exist
}

const (
	defaultWait = 5 * time.Second // for a 429 that names no wait
	longestWait = time.Hour
)

func (s *sender) deliver(ctx context.Context, job *queue.Job, payload []byte) (outcome queue.Outcome, rest time.Duration) {
	outcome, rest = s.attempt(ctx, job, payload)
	if s.goneAt.Load() != nil && s.onGone != nil {
		s.onGone(ctx)
	}
	return outcome, rest
}

func (s *sender) attempt(ctx context.Context, job *queue.Job, payload []byte) (outcome queue.Outcome, rest time.Duration) {
	// Once the URL is gone, only a job that a person has retried since is posted.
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
	if s.onAnswer != nil {
		s.onAnswer(&Answer{time.Now(), words, taken})
	}
}

// judge decides what a reply means for the job, and how long the whole outlet must rest.
func (s *sender) judge(r reply) (outcome queue.Outcome, rest time.Duration) {
	read, limited := s.read(r), r.status == http.StatusTooManyRequests
	words, cause := r.describe(read.words), s.name+" answered "+r.describe("")
	wait := min(cmp.Or(read.wait, r.retryAfter()), longestWait)
	if limited {
		wait = cmp.Or(wait, defaultWait)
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
