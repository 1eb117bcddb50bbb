package queue

import (
	"context"
	"sync"
	"time"

	"mailq/internal/breaker"
)

// A Worker sends one job of a lane whose senders need never hold two. If it asks for a rest, none of them sends
// for that long.
type Worker func(ctx context.Context, job *Job, payload []byte) (outcome Outcome, rest time.Duration)

// Each makes the Send of an outlet whose senders call work for each job.
func Each(work Worker) func(context.Context, *Feed) {
	var resting rest
	return func(ctx context.Context, feed *Feed) {
		for job := feed.Next(); job != nil; job = feed.Next() {
			if resting.wait(feed.outlet.dispatcher.stopping); !feed.MayStart(job) {
				feed.Release(job)
				continue
			}
			payload, err := feed.Payload(job)
			if err != nil {
				feed.Report(job, Unreadable())
				continue
			}
			began := time.Now()
			outcome, rest := work(ctx, job, payload)
			resting.extend(rest)
			outcome.Began = began
			feed.Report(job, outcome)
		}
	}
}

// Unreadable is the outcome of a job whose payload the database did not give.
func Unreadable() Outcome {
	return Outcome{Fault: &breaker.Fault{Blame: breaker.Nobody, Cause: "It could not be read from the database"}, Wait: time.Second}
}

type rest struct {
	mu    sync.Mutex
	until time.Time
}

// extend returns how much of the rest is left.
func (r *rest) extend(atLeast time.Duration) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	left := max(r.until.Sub(now), atLeast)
	r.until = now.Add(left)
	return left
}

func (r *rest) wait(stop <-chan struct{}) {
	for left := r.extend(0); left > 0; left = r.extend(0) {
		select {
		case <-time.After(left):
		case <-stop:
			return
		}
	}
}
