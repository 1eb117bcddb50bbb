package queue

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"mailq/internal/mail/relay"
	"mailq/internal/store"
)

// A dispatcher fills one lane's channels from the store. It claims only what can go soon.
type dispatcher struct {
	queue    *EmailQueue
	outlets  []*outlet
	due      *agenda[store.Track]
	signs    signs
	claiming *semaphore.Weighted // a lock that a shutdown need not wait for
}

func newDispatcher(q *EmailQueue) *dispatcher {
	return &dispatcher{queue: q, due: newAgenda[store.Track](), claiming: semaphore.NewWeighted(1)}
}

func (d *dispatcher) dispatch(ctx context.Context) {
	for ctx.Err() == nil {
		now := d.queue.Now()
		if track, o, next := d.choose(now); o != nil {
			d.claim(ctx, track, o)
		} else {
			d.due.sleep(ctx, now, next)
		}
	}
}

// choose returns the most urgent, then oldest, track that is due and whose outlet has room. If there is none,
// next is when time alone will change that.
func (d *dispatcher) choose(now time.Time) (best store.Track, chosen *outlet, next time.Time) {
	var bestDue time.Time
	for track, due := range d.due.entries() {
		o := d.outletFor(track)
		switch {
		case o == nil || o.room(track.Priority) <= 0:
		case due.After(now):
			next = earlier(next, due)
		case o.rateAllows.After(now):
			next = earlier(next, o.rateAllows)
		case chosen == nil || track.Priority < best.Priority || track.Priority == best.Priority && due.Before(bestDue):
			best, bestDue, chosen = track, due, o
		}
	}
	return best, chosen, next
}

// outletFor returns the most preferred outlet that is fit for a track, or nil.
func (d *dispatcher) outletFor(track store.Track) (lastResort *outlet) {
	if d.queue.holds(track.Lane) {
		return nil
	}
	for _, o := range d.outlets {
		if !o.serves(track.Route) {
			continue
		}
		switch state := o.state(); {
		case state == relay.Up, state == relay.OnTrial && o.room(track.Priority) > 0:
			return o
		case state == relay.OnTrial, state == relay.Doubted && lastResort == nil: // better to wait out a trial than to try a doubted relay
			lastResort = o
		}
	}
	return lastResort
}

func (d *dispatcher) serves(domain string) bool {
	return slices.ContainsFunc(d.outlets, func(o *outlet) bool { return o.serves(domain) })
}

func (d *dispatcher) claim(ctx context.Context, track store.Track, o *outlet) {
	if d.claiming.Acquire(ctx, 1) != nil {
		return
	}
	defer d.claiming.Release(1)
	q := d.queue
	demand := store.Demand{Track: track, From: d.due.take(track), Jobs: max(o.room(track.Priority), 1), Rate: o.rate()}
	q.persist(ctx, "claim jobs", func() error {
		asked := time.Now()
		claim, err := q.store.Claim(demand)
		if err != nil {
			return err
		}
		d.due.note(track, claim.Next)
		o.rateAllows = claim.RateAllows
		o.held.Add(int64(len(claim.Jobs)))
		for _, claimed := range claim.Jobs {
			job := &Job{Job: claimed}
			q.leases.keep(job, asked)
			o.jobs[track.Priority] <- job
		}
		return nil
	})
}

// withEmptyChannels gives back the jobs that no sender has taken, and claims none until change has run.
func (d *dispatcher) withEmptyChannels(ctx context.Context, change func() (bool, error)) (bool, error) {
	if err := d.claiming.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer d.claiming.Release(1)
	for _, o := range d.outlets {
		o.recall(context.WithoutCancel(ctx)) // the caller's leaving must not leave them claimed
	}
	d.due.changed.raise() // there is room again
	return change()
}

// expect tells whoever sleeps until the next job about these.
func (q *EmailQueue) expect(jobs []*store.Job) {
	for _, job := range jobs {
		q.expectAt(job, job.DueAt)
	}
}

func (q *EmailQueue) expectAt(job *store.Job, due time.Time) {
	if lane := q.lanes[job.Lane]; lane != nil {
		lane.due.note(job.Track, due)
	}
	q.overdue.note(struct{}{}, q.deadline(job))
}

// Serves reports whether some relay takes mail from a sender domain.
func (q *EmailQueue) Serves(domain string) bool { return q.lanes[Mail].serves(domain) }
