package queue

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/store"
)

// A Verdict is what a sender makes of an attempt.
type Verdict int

const (
	// Deliver ends a job as sent.
	Deliver Verdict = iota
	// Retry costs an attempt, and backs off. When attempts run out, it is a dead letter.
	Retry
	// Postpone costs nothing, since the fault was not the job's.
	Postpone
	// Continue costs nothing and is no delay: the job goes on at once, elsewhere or with its other recipients.
	Continue
	// Fail makes a dead letter.
	Fail
)

// An Outcome is a sender's report on a job.
type Outcome struct {
	Verdict Verdict
	Reply   string        // the other side's words
	Cause   string        // unless delivered: plain words, the same for all failures of a kind
	Reason  Reason        // for Fail; for Retry, in place of Exhausted
	Wait    time.Duration // for Retry and Postpone: at least this long
}

// An Event is an outcome as Config.Hook sees it, before the commit.
type Event struct {
	Job *Job
	At  time.Time
	// Status is Sent, Failed, or Delayed for a job's first delay.
	Status     Status
	Recipients []Recipient
	Outcome
}

// conclude applies the retry policy.
func (q *EmailQueue) conclude(job *Job, via string, o Outcome) store.Outcome {
	now, h := q.Now(), job.history()
	if o.Reply != "" {
		h.add(Attempt{At: now.UTC(), Relay: via, Reply: o.Reply})
	}
	if o.Verdict == Retry {
		if h.Tries++; h.Tries >= q.config.MaxAttempts {
			o.Verdict, o.Reason = Fail, cmp.Or(o.Reason, Exhausted)
		}
		o.Wait = max(o.Wait, q.backoff(h.Tries))
	}
	result := store.Outcome{Job: job.Job, Status: Queued, DueAt: job.DueAt, Exposed: job.Exposed}
	if o.Wait > 0 {
		result.DueAt = now.Add(o.Wait)
	}
	news := true
	switch o.Verdict {
	case Deliver:
		result.Status = Sent
	case Fail:
		result.Status, result.Reason, result.Cause = Failed, o.Reason, o.Cause
		for _, r := range h.waiting() {
			r.Status, r.Cause = Failed, o.Cause
		}
	case Retry, Postpone:
		news, h.Delayed = !h.Delayed, true
	case Continue:
		news = false
	}
	if h.Delayed && !result.Status.Final() {
		result.Status = Delayed
	}
	if news && q.config.Hook != nil {
		result.Then = q.followUps(Event{Job: job, At: now, Status: result.Status, Recipients: h.Recipients, Outcome: o})
	}
	result.History, _ = json.Marshal(h) // plain data, so it cannot fail
	q.metrics.countOutcome(job, o, now)
	q.logOutcome(job, via, o)
	return result
}

// followUps survives a panic in the hook: an outcome that went unrecorded would have its mail sent again.
func (q *EmailQueue) followUps(event Event) []Draft {
	defer func() {
		if recover() != nil {
			q.log.Error("the hook panicked, so nobody is told of this outcome", "id", event.Job.ID, "stack", string(debug.Stack()))
		}
	}()
	return q.config.Hook(event)
}

// backoff doubles from RetryMin to RetryMax. Up to a fifth is taken off at random, so that messages that
// failed together do not come back together.
func (q *EmailQueue) backoff(tries int) time.Duration {
	wait := q.config.RetryMin
	for ; tries > 1 && wait < q.config.RetryMax; tries-- {
		wait *= 2
	}
	wait = min(wait, q.config.RetryMax)
	return wait - rand.N(wait/5+1)
}

// logOutcome leaves out the reply, which often quotes an address.
func (q *EmailQueue) logOutcome(job *Job, via string, o Outcome) {
	switch o.Verdict {
	case Deliver:
		q.log.Debug("sent", "id", job.ID, "lane", job.Lane, "via", via)
	case Fail:
		q.log.Warn("dead letter", "id", job.ID, "lane", job.Lane, "reason", o.Reason, "cause", o.Cause)
	case Retry:
		q.log.Info("will retry", "id", job.ID, "lane", job.Lane, "cause", o.Cause, "in", o.Wait.Round(time.Millisecond))
	}
}

// failAll makes dead letters of claimed jobs that no sender has seen.
func (q *EmailQueue) failAll(ctx context.Context, claimed []*store.Job, o Outcome) {
	outcomes := make([]store.Outcome, len(claimed))
	for i, job := range claimed {
		outcomes[i] = q.conclude(&Job{Job: job}, "", o)
	}
	q.settle(ctx, outcomes...)
}

// settle commits outcomes, and wakes whoever they concern.
func (q *EmailQueue) settle(ctx context.Context, outcomes ...store.Outcome) {
	if len(outcomes) == 0 || !q.persist(ctx, "record an outcome", func() error { return q.store.Settle(outcomes) }) {
		return
	}
	for _, o := range outcomes {
		q.expect(o.Added)
		if o.Status == Failed {
			q.noteDeath(o.Job.Lane)
		}
		switch {
		case !o.Recorded:
			q.log.Warn("outcome not recorded: the job was erased, or another node has taken it over", "id", o.Job.ID)
		case o.Status.Final():
			q.roomMade.raise()
		default:
			q.expectAt(o.Job, o.DueAt)
		}
	}
}
