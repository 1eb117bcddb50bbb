package queue

import (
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
	tracks   *tracks
	local    localState
	claiming *semaphore.Weighted // a lock that a shutdown need not wait for
	stopping chan struct{}       // the queue's, unless it serves a route that can be closed

	probed sync.Map // a set of store.Track: those that are held, and have had no new job since their last probe

	// Only the dispatching goroutine uses these.
	claims           int64
	rests            map[string]appRest
	troubledWentLast bool
}

// An appRest is how long an app has to wait for its rate limit. It goes by this node's clock, which never jumps.
type appRest struct {
	until   time.Time
	spacing time.Duration // the app's rate at the time; a new rate ends the rest
}

// A turn is a choice that is being claimed from.
type turn struct {
	*choice
	demand   store.Demand
	lastTurn int64 // the app's share.turn before this one, restored if the claim finds nothing
}

func newDispatcher(q *EmailQueue) *dispatcher {
	return &dispatcher{queue: q, stopping: q.stopping, tracks: newTracks(), claiming: semaphore.NewWeighted(1), rests: map[string]appRest{}}
}

func (d *dispatcher) dispatch(ctx context.Context) {
	for ctx.Err() == nil && d.claiming.Acquire(ctx, 1) == nil {
		now := d.queue.Now()
		turns, next := d.nextTurns(now)
		if len(turns) > 0 {
			d.claim(ctx, turns)
		}
		if d.claiming.Release(1); len(turns) == 0 {
			d.tracks.changed.wait(ctx, now, next)
		}
	}
}

func (d *dispatcher) serves(domain string) bool {
	return slices.ContainsFunc(d.outlets, func(o *outlet) bool { return o.serves(domain) })
}

// nextTurns returns what to claim next. When apps compete for an outlet, it returns a turn for as many of them as fit
// in its channels, so that their claims share one commit.
func (d *dispatcher) nextTurns(now time.Time) (turns []turn, next time.Time) {
	d.tracks.mu.Lock()
	defer d.tracks.mu.Unlock()
	first, next := d.choose(now, true)
	if first == nil {
		return nil, next
	}
	o, rota := first.outlet, first.track.share.rota
	apps := rota.waiting
	if len(first.track.share.inLine) == 0 {
		apps++
	}
	var promised [Low + 1]int
	for c := first; ; {
		room := max(c.room(), 1) - promised[c.channel]
		jobs := c.turnLength(apps, room)
		if jobs > room && c != first {
			break
		}
		turns, promised[c.channel] = append(turns, d.beginTurn(c, min(jobs, room))), promised[c.channel]+min(jobs, room)
		if apps == 1 || c.troubled {
			break
		}
		c, _ = d.choose(now, false)
		if c == nil || c.outlet != o || c.track.share.rota != rota || slices.ContainsFunc(turns, func(t turn) bool { return t.track.share == c.track.share }) {
			break
		}
	}
	return turns, next
}

// beginTurn takes a track out of its line for the time of the claim, and sends its app to the back of the rota.
func (d *dispatcher) beginTurn(c *choice, jobs int) turn {
	t, q := c.track, d.queue
	demand := store.Demand{Track: t.Track, From: t.due, Jobs: jobs, Rate: c.outlet.rate(), AppSpacing: q.spacingOf(t.Track)}
	demand.AppDeleted = q.isOfDeletedApp(t.Track)
	if demand.AppSpacing > 0 {
		for o := range q.outlets {
			demand.AppMaxRecipients = max(demand.AppMaxRecipients, o.MaxRecipients)
		}
	}
	if !d.calm() {
		demand.Regroup = func(claimed *store.JobRow) breaker.Group { return d.groupOf(&Job{JobRow: claimed}) }
	}
	if c.hold != nil {
		demand.Probe = c.outlet.doubts
		d.probed.Store(t.Track, nil) // first, so that a job that comes during the claim undoes it
	} else {
		d.probed.Delete(t.Track)
	}
	begun := turn{c, demand, t.share.turn}
	d.claims++
	d.tracks.move(t, nil)
	t.due, t.lastClaim = time.Time{}, d.claims
	if !c.troubled { // a troubled claim must not cost the app's healthy mail its place
		t.share.setTurn(d.claims)
	}
	return begun
}

func (d *dispatcher) claim(ctx context.Context, turns []turn) {
	q, o := d.queue, turns[0].outlet
	demands := make([]store.Demand, len(turns))
	for i, t := range turns {
		demands[i] = t.demand
	}
	q.persist(ctx, "claim jobs", func() error {
		asked := time.Now()
		claims, err := q.store.Claim(demands...)
		if err != nil {
			return err
		}
		for i, t := range turns {
			d.endTurn(t, claims[i])
			d.noteClaim(t.choice, claims[i])
			o.held.Add(int64(len(claims[i].Jobs)))
			for _, claimed := range claims[i].Jobs {
				q.leases.Keep(claimed, asked, nil)
				o.put(t.channel, &Job{JobRow: claimed, spacing: t.demand.AppSpacing, appDeleted: t.demand.AppDeleted, isProbe: t.hold != nil})
			}
			if t.channel == High {
				o.wakeReserve.raise()
			}
		}
		if o.wakeHangWatch.raise(); o.hang.Load() != nil {
			o.wakeRelief.raise()
		}
		return nil
	})
}

// endTurn puts a track back in line. An app that got nothing keeps its place.
func (d *dispatcher) endTurn(t turn, claim store.Claim) {
	if delete(d.rests, t.track.Owner); claim.AppWait > 0 {
		d.rests[t.track.Owner] = appRest{time.Now().Add(claim.AppWait), t.demand.AppSpacing}
	}
	d.tracks.mu.Lock()
	defer d.tracks.mu.Unlock()
	if len(claim.Jobs)+len(claim.SetApart) == 0 {
		t.track.share.setTurn(t.lastTurn)
	}
	t.track.backlogged = !claim.Next.IsZero() && !claim.Next.After(d.queue.Now())
	if claim.Next.IsZero() {
		t.track.lastClaim = 0
	}
	if d.tracks.noteLocked(t.track.Track, claim.Next); t.track.due.IsZero() {
		delete(d.tracks.all, t.track.Track)
	}
}

// noteClaim passes on what a claim has found: jobs that changed tracks, the outlet's rate, and that a probe has left.
func (d *dispatcher) noteClaim(c *choice, claim store.Claim) {
	if claim.BulkPaused {
		d.queue.noteSetback(c.track.Owner)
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
	// If this probe was new mail, the track may hold more, so it keeps its early probes. Mail from before the pause
	// counts as new only if it is unclear whose fault the pause is.
	isOld := func(job *store.JobRow) bool {
		return len(job.History) > 0 || !job.FirstDueAt.After(c.hold.Since) && c.hold.Fault.Blame != breaker.Unclear
	}
	if claim.Next.IsZero() || c.untried && !slices.ContainsFunc(claim.Jobs, isOld) {
		d.probed.Delete(c.track.Track)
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
	d.tracks.changed.raise() // there is room again
	return change()
}

// noteAdded counts and schedules the jobs that a commit has added on the side, such as webhooks.
func (q *EmailQueue) noteAdded(jobs []*store.JobRow) {
	q.metrics.countAccepted(jobs)
	q.expect(jobs)
}

// expect tells the dispatchers and the search for expired jobs about jobs that are new to their tracks, so that they
// wake in time.
func (q *EmailQueue) expect(jobs []*store.JobRow) {
	for _, job := range jobs {
		if d := q.dispatcherOf(job.Track); d != nil && !d.calm() {
			d.probed.Delete(job.Track)
			d.tracks.changed.raise()
		}
		q.expectAt(job, job.DueAt)
		q.expect(job.FollowUps)
	}
}

func (q *EmailQueue) expectAt(job *store.JobRow, due time.Time) {
	if d := q.dispatcherOf(job.Track); d != nil {
		d.tracks.note(job.Track, due)
	}
	q.overdue.note(q.deadline(job))
}

// Serves reports whether some relay takes mail from a sender domain.
func (q *EmailQueue) Serves(domain string) bool { return q.lanes[Mail].serves(domain) }
