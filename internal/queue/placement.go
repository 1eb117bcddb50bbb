package queue

import (
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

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

// isTroubled reports whether a breaker treats a track otherwise than the rest of its route. An outlet that cannot be
// reached treats all alike.
func (d *dispatcher) isTroubled(track store.Track) bool {
	free, held := d.outletsFor(track)
	return free != nil && free.outlet.breaker.Yields(track.Group) ||
		slices.ContainsFunc(held, func(c *choice) bool { return !c.hold.NextProbe.IsZero() || !c.hold.FailsOver })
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
