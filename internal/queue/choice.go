package queue

import (
	"cmp"
	"math"
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// A choice is a track that could be claimed from now, and where its jobs would go.
type choice struct {
	track    store.Track
	outlet   *outlet
	most     int           // jobs, unless 0
	channel  int           // the priority that its jobs travel with
	hold     *breaker.Hold // set if only a probe may go
	newcomer bool          // the track has untried mail that is worth a probe
}

// choose returns the most urgent track that is due and whose outlet has room; equals take turns. Probes and tracks
// that yield get every other claim at most. If there is none, next is when time alone will change that.
func (d *dispatcher) choose(now time.Time) (chosen *choice, next time.Time) {
	var troubled []*choice
	for track, due := range d.due.entries() {
		if due.After(now) {
			next = earlier(next, due)
			continue
		}
		if wait := time.Until(d.appAllows[track.Owner]); wait > 0 {
			next = earlier(next, now.Add(wait))
			continue
		}
		c, wait := d.route(track)
		if wait > 0 {
			next = earlier(next, now.Add(wait))
		}
		switch {
		case c == nil || c.outlet.room(track.Priority) <= 0:
		case time.Until(c.outlet.rateAllows) > 0:
			next = earlier(next, now.Add(time.Until(c.outlet.rateAllows)))
		case c.hold != nil || c.outlet.breaker.Yields(track.Group):
			troubled = append(troubled, c)
		case chosen == nil || cmp.Or(track.Priority-chosen.track.Priority, d.byTurn(c, chosen)) < 0:
			chosen = c
		}
	}
	if c := d.chooseTroubled(troubled, chosen); c != nil && (chosen == nil || !d.troubledWentLast) {
		d.troubledWentLast = true
		return c, next
	}
	d.troubledWentLast = d.troubledWentLast && chosen == nil
	return chosen, next
}

// chooseTroubled goes by turn, not by priority: else one bad urgent message would be every probe.
func (d *dispatcher) chooseTroubled(troubled []*choice, rival *choice) *choice {
	leastUrgent := Low
	if rival != nil {
		leastUrgent = rival.track.Priority
	}
	troubled = slices.DeleteFunc(troubled, func(c *choice) bool {
		if c.hold == nil {
			c.channel = leastUrgent // in a more urgent channel, its jobs would pass the rival's after all
		}
		if rival != nil {
			c.most = 1 // each may take long to be refused
		}
		return c.track.Priority > leastUrgent || c.outlet.room(c.channel) <= 0
	})
	if len(troubled) == 0 {
		return nil
	}
	// Untried mail that has not been set apart is the likeliest to get through.
	rank := func(c *choice) int {
		if c.newcomer {
			return int(c.track.Group.Level())*(Low+1) + c.track.Priority
		}
		return math.MaxInt
	}
	return slices.MinFunc(troubled, func(a, b *choice) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), d.byTurn(a, b)) })
}

func (d *dispatcher) byTurn(a, b *choice) int { return cmp.Compare(d.turns[a.track], d.turns[b.track]) }

// route finds the most preferred outlet that would take a track's jobs, or a probe from it. Else, or for a more
// preferred one, wait is how long it is until a probe.
func (d *dispatcher) route(track store.Track) (c *choice, wait time.Duration) {
	if d.queue.holds(track) {
		return nil, 0
	}
	free, held := d.outletsFor(track)
	var next time.Time
	for _, c := range held {
		at := c.hold.NextProbe
		if at.IsZero() {
			continue
		}
		// Mail that has nowhere else to go should not wait out a long rest.
		_, probed := d.probed.Load(track)
		if c.newcomer = !probed && !track.Group.IsSuspects(); c.newcomer && free == nil {
			at = c.hold.EagerProbe
		}
		switch {
		case time.Until(at) > 0:
			next = earlier(next, at)
		case free == nil || c.outlet.held.Load() < int64(c.outlet.Senders): // and other mail should not wait behind a hang
			return c, 0
		}
	}
	if !next.IsZero() {
		wait = max(time.Until(next), 1)
	}
	return free, wait
}

// outletsFor returns the first outlet that does not hold a track, if its mail may get that far, and those before it.
func (d *dispatcher) outletsFor(track store.Track) (free *choice, held []*choice) {
	for _, o := range d.outlets {
		if !o.serves(track.Route) {
			continue
		}
		c := &choice{track: track, outlet: o, channel: track.Priority, hold: o.breaker.Hold(track.Group, track.Priority == Low)}
		if c.hold == nil {
			return c, held
		}
		if held = append(held, c); !c.hold.FailsOver {
			break
		}
	}
	return nil, held
}

// hasOutletFor reports whether some outlet would take a track's jobs right now.
func (d *dispatcher) hasOutletFor(track store.Track) bool {
	free, _ := d.outletsFor(track)
	return free != nil
}

func (d *dispatcher) calm() bool {
	return !slices.ContainsFunc(d.outlets, func(o *outlet) bool { return !o.breaker.Calm() })
}

// groupOf is the group whose track a job belongs in. The least troubled of its recipients decides, so that none waits
// for another's pause.
func (d *dispatcher) groupOf(job *Job) breaker.Group {
	group, stream := job.Group, job.Stream().Group()
	for _, o := range d.outlets {
		var widest breaker.Group
		for i, r := range job.history().waiting() {
			if apart := o.breaker.Apart(stream.To(r.Address)); i == 0 || apart.Level() < widest.Level() {
				widest = apart
			}
		}
		if widest.Level() > group.Level() {
			group = widest
		}
	}
	// Mail that may have arrived stays among the rest, or it would be every other probe, and arrive twice.
	if job.Suspect() && len(job.history().those(func(r *progress) bool { return r.Unconfirmed > 0 })) == 0 {
		return group.Suspects()
	}
	return group
}
