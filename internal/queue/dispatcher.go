package queue

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// A dispatcher fills one lane's channels from the store. It claims only what can go soon.
type dispatcher struct {
	queue    *EmailQueue
	outlets  []*outlet
	due      *dueTimes[store.Track]
	local    localState
	claiming *semaphore.Weighted // a lock that a shutdown need not wait for
	stopping chan struct{}       // the queue's, unless it serves a route that can be closed

	probed sync.Map // the held tracks that have got no new job since their last probe

	// The dispatching goroutine's alone.
	claims           int64
	turns            map[store.Track]int64 // the number of each track's last claim
	appAllows        map[string]time.Time
	troubledWentLast bool
}

func newDispatcher(q *EmailQueue) *dispatcher {
	return &dispatcher{queue: q, stopping: q.stopping, due: newDueTimes[store.Track](), claiming: semaphore.NewWeighted(1), turns: map[store.Track]int64{}, appAllows: map[string]time.Time{}}
}

func (d *dispatcher) dispatch(ctx context.Context) {
	for ctx.Err() == nil {
		now := d.queue.Now()
		if chosen, next := d.choose(now); chosen != nil {
			d.claim(ctx, chosen)
		} else {
			d.due.changed.wait(ctx, now, next)
		}
	}
}

func (d *dispatcher) serves(domain string) bool {
	return slices.ContainsFunc(d.outlets, func(o *outlet) bool { return o.serves(domain) })
}

func (d *dispatcher) maxRecipients() (most int) {
	for o := range d.queue.outlets {
		most = max(most, o.MaxRecipients)
	}
	return most
}

func (d *dispatcher) claim(ctx context.Context, c *choice) {
	if d.claiming.Acquire(ctx, 1) != nil {
		return
	}
	defer d.claiming.Release(1)
	q, o := d.queue, c.outlet
	demand := store.Demand{Track: c.track, From: d.due.take(c.track), Jobs: cmp.Or(c.most, max(o.room(c.channel), 1)), Rate: o.rate()}
	demand.AppSpacing, demand.AppMaxRecipients = q.spacingOf(c.track), d.maxRecipients()
	if c.hold != nil {
		demand.Probe = o.doubts
	}
	if !d.calm() {
		demand.Regroup = func(claimed *store.JobRow) breaker.Group { return d.groupOf(&Job{JobRow: claimed}) }
	}
	if c.hold != nil {
		d.probed.Store(c.track, nil) // first, so that a job that comes during the claim undoes it
	} else {
		d.probed.Delete(c.track)
	}
	q.persist(ctx, "claim jobs", func() error {
		asked := time.Now()
		claims, err := q.store.Claim(demand)
		if err != nil {
			return err
		}
		claim := claims[0]
		if claim.AppWait > 0 && !claim.Next.IsZero() {
			d.appAllows[c.track.Owner] = time.Now().Add(claim.AppWait)
		}
		d.noteClaim(c, claim)
		o.held.Add(int64(len(claim.Jobs)))
		for _, claimed := range claim.Jobs {
			job := &Job{JobRow: claimed, spacing: demand.AppSpacing, isProbe: c.hold != nil}
			q.leases.Keep(claimed, asked, nil)
			o.jobs[c.channel] <- job
		}
		if c.channel == High {
			o.wakeReserve.raise()
		}
		return nil
	})
}

// noteClaim takes in what a claim has shown of the store.
func (d *dispatcher) noteClaim(c *choice, claim store.Claim) {
	d.due.note(c.track, claim.Next)
	if d.claims++; claim.Next.IsZero() {
		delete(d.turns, c.track)
	} else {
		d.turns[c.track] = d.claims
	}
	if len(claim.SetApart) > 0 {
		d.queue.expect(claim.SetApart)
	} else {
		c.outlet.rateAllows = time.Now().Add(claim.RateWait)
	}
	if c.hold == nil {
		return
	}
	if len(claim.Jobs) > 0 {
		c.outlet.breaker.Probe(time.Now(), c.track.Group)
	}
	// While probes are of untried mail there may be more. That from before the pause is worth one only if it may be to
	// blame itself.
	isOld := func(job *store.JobRow) bool {
		return len(job.History) > 0 || !job.FirstDueAt.After(c.hold.Since) && c.hold.Fault.Blame != breaker.Unclear
	}
	if claim.Next.IsZero() || c.newcomer && !slices.ContainsFunc(claim.Jobs, isOld) {
		d.probed.Delete(c.track)
	}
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

// expect tells whoever sleeps until the next job about these, which are new to their tracks.
func (q *EmailQueue) expect(jobs []*store.JobRow) {
	for _, job := range jobs {
		if lane := q.dispatcherOf(job.Track); lane != nil && !lane.calm() {
			lane.probed.Delete(job.Track)
			lane.due.changed.raise()
		}
		q.expectAt(job, job.DueAt)
		q.expect(job.FollowUps)
	}
}

func (q *EmailQueue) expectAt(job *store.JobRow, due time.Time) {
	if lane := q.dispatcherOf(job.Track); lane != nil {
		lane.due.note(job.Track, due)
	}
	q.overdue.note(struct{}{}, q.deadline(job))
}

// Serves reports whether some relay takes mail from a sender domain.
func (q *EmailQueue) Serves(domain string) bool { return q.lanes[Mail].serves(domain) }
