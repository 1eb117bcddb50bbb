package queue

import (
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// place returns the most preferred outlet that would take a track's jobs now, or at least one of them as a probe. wait,
// unless zero, is how long it is until an outlet that holds the track allows its next probe.
func (d *dispatcher) place(track store.Track) (c *choice, wait time.Duration) {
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
		// New mail that has no other outlet probes early, since the pause may be long over.
		_, probed := d.probed.Load(track)
		if c.untried = !probed && !track.Group.IsSuspects(); c.untried && free == nil {
			at = c.hold.EagerProbe
		}
		switch {
		case time.Until(at) > 0:
			next = earlier(next, at)
		case free == nil || c.outlet.held.Load() < int64(c.outlet.Senders): // with a free outlet at hand, probe only if a sender is idle
			return c, 0
		}
	}
	if !next.IsZero() {
		wait = max(time.Until(next), 1)
	}
	return free, wait
}

// outletsFor walks a route's outlets in order of preference. held are those whose pauses hold the track, and free is
// the first after them. free is nil if there is none, or if a pause forbids failing over.
func (d *dispatcher) outletsFor(track store.Track) (free *choice, held []*choice) {
	for _, o := range d.outlets {
		if !o.serves(track.Route) {
			continue
		}
		c := &choice{outlet: o, channel: track.Priority, hold: o.breaker.Hold(track.Group, track.Priority == Low)}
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

// isTroubled reports whether a breaker singles a track out from the rest of its route. An outlet that cannot be reached
// holds all tracks alike, so that does not count.
func (d *dispatcher) isTroubled(track store.Track) bool {
	free, held := d.outletsFor(track)
	return free != nil && free.outlet.breaker.Yields(track.Group) ||
		slices.ContainsFunc(held, func(c *choice) bool { return !c.hold.NextProbe.IsZero() || !c.hold.FailsOver })
}

// calm reports whether none of the outlets has a pause or a run of refusals.
func (d *dispatcher) calm() bool {
	return !slices.ContainsFunc(d.outlets, func(o *outlet) bool { return !o.breaker.Calm() })
}

// groupOf returns the group whose track a job belongs in, so that mail which is not paused can pass mail which is. Of
// several recipients the least troubled decides, so that none waits for another's pause.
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
	// Suspects are probed often. Mail that may have arrived is kept out of them, since a probe could deliver it twice.
	if job.Suspect() && len(job.history().those(func(r *progress) bool { return r.Unconfirmed > 0 })) == 0 {
		return group.Suspects()
	}
	return group
}
