package queue

import (
	"context"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"mailq/internal/store"
)

// A verdict is what becomes of a job after a send.
type verdict struct {
	action  action
	cause   string        // unless delivered: plain words, the same for all failures of a kind
	reply   string        // likewise: the other side's
	reason  Reason        // of the dead letter, if it comes to that
	wait    time.Duration // at least
	relayID string        // see Outcome
}

type action int

const (
	deliver  action = iota
	retry           // costs an attempt, and backs off; when attempts run out, it is a dead letter
	postpone        // costs nothing, since the fault was not the job's
	goOn            // costs nothing and is no delay: elsewhere, or with its other recipients
	fail
	cancel
	suppress
)

// An Event is news of a job as Config.Hook sees it, before the commit.
type Event struct {
	Job *Job
	At  time.Time
	// Status is Sent, Failed, Delayed for a job's first delay, Scheduled for its accept, Suppressed for some recipients,
	// or a kind of Feedback.
	Status       Status
	Reason       Reason // if Failed
	Cause, Reply string // unless Sent
	// Recipient and NoSuchAddress are those of feedback.
	Recipient     string
	NoSuchAddress bool
}

// Recipients says how far the job has got with each.
func (e Event) Recipients() []Recipient { return e.Job.history().recipients(e.Status) }

// conclude applies the retry policy.
func (q *EmailQueue) conclude(job *Job, via string, v verdict) store.Settlement {
	now, h := q.Now(), job.history()
	if v.action == retry {
		if h.Tries++; h.Tries >= q.config.MaxAttempts {
			v.action = fail
		}
		v.wait = max(v.wait, q.backoff(h.Tries))
	}
	result := store.Settlement{Job: job.JobRow, Status: Queued, DueAt: job.DueAt, MaybeSent: job.MaybeSent, Trials: h.trialsSent()}
	if v.wait > 0 {
		result.DueAt = now.Add(v.wait)
	}
	news := true
	switch v.action {
	case deliver:
		result.Status = Sent
	case fail:
		result.Status, result.Reason, result.Cause = Failed, v.reason, v.cause
		result.OtherFailures = h.fail(v)
	case cancel:
		result.Status, news = Canceled, false
	case suppress:
		result.Status, news = Suppressed, false
	case retry, postpone:
		news, h.Delayed = !h.Delayed, true
	case goOn:
		news = false
	}
	if h.Delayed && !result.Status.Final() {
		result.Status = Delayed
	}
	if len(job.suppressed) > 0 && q.config.Hook != nil {
		result.Then = q.followUps(Event{Job: job, At: now, Status: Suppressed})
	}
	if news && q.config.Hook != nil {
		result.Then = append(result.Then, q.followUps(Event{Job: job, At: now, Status: result.Status, Reason: result.Reason, Cause: v.cause, Reply: v.reply})...)
	}
	if (result.Status == Sent || result.Status == Failed) && slices.ContainsFunc(h.Recipients, func(r progress) bool { return r.Reports != nil }) {
		var main store.Failure
		result.Status, main, result.OtherFailures = h.sumUp(store.Failure{Reason: result.Reason, Cause: result.Cause})
		result.Reason, result.Cause = main.Reason, main.Cause
	}
	result.History, result.RelayID = h.encoded(), store.RelayID{Relay: via, ID: v.relayID}
	q.metrics.countVerdict(job, v, now)
	q.logVerdict(job, via, v)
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

// unchargedWait is the backoff of a job whose refusals cost it no attempt. With no attempts to count, it grows with how
// long they have gone on. It is longer than the breaker takes to review a refusal.
func (q *EmailQueue) unchargedWait(refusedFor time.Duration) time.Duration {
	return min(max(refusedFor/4, 3*time.Second), q.config.RetryMax)
}

// logVerdict leaves out the reply, which often quotes an address.
func (q *EmailQueue) logVerdict(job *Job, via string, v verdict) {
	switch v.action {
	case deliver:
		q.log.Debug("sent", "id", job.ID, "lane", job.Lane, "via", via)
	case fail:
		q.log.Warn("dead letter", "id", job.ID, "lane", job.Lane, "reason", v.reason, "cause", v.cause)
	case retry:
		q.log.Info("will retry", "id", job.ID, "lane", job.Lane, "cause", v.cause, "in", v.wait.Round(time.Millisecond))
	}
}

// failAll makes dead letters of claimed jobs that no sender has seen.
func (q *EmailQueue) failAll(ctx context.Context, claimed []*store.JobRow, v verdict) {
	settlements := make([]store.Settlement, len(claimed))
	for i, job := range claimed {
		settlements[i] = q.conclude(&Job{JobRow: job}, "", v)
	}
	q.settle(ctx, settlements...)
}

// settle commits outcomes, and wakes whoever they concern.
func (q *EmailQueue) settle(ctx context.Context, settlements ...store.Settlement) {
	if len(settlements) == 0 || !q.persist(ctx, "record an outcome", func() error { return q.store.Settle(settlements) }) {
		return
	}
	for _, s := range settlements {
		q.noteAdded(s.Added)
		if s.Status == Failed {
			q.noteDeath(s.Job.Lane)
		}
		switch {
		case !s.Recorded && q.dispatcherOf(s.Job.Track) == nil: // it was deleted with its route
		case !s.Recorded:
			q.log.Warn("outcome not recorded: the job was erased, or another node has taken it over", "id", s.Job.ID)
		case s.Status.Final():
			q.roomMade.raise()
		default:
			q.expectAt(s.Job, s.DueAt)
		}
	}
}
