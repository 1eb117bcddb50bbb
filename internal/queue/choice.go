package queue

import (
	"cmp"
	"math"
	"slices"
	"time"

	"mailq/internal/breaker"
)

// A choice is a track that could be claimed from now, and where its jobs would go.
type choice struct {
	track    *track
	outlet   *outlet
	most     int           // jobs, unless 0
	channel  int           // the priority that its jobs travel with
	hold     *breaker.Hold // set if only a probe may go
	troubled bool          // it is a probe, or its group yields
	newcomer bool          // the track has untried mail that is worth a probe
}

// choose returns the track whose turn it is, at some outlet with room. Probes and tracks that yield get every other
// claim at most. If there is none, next is when time alone will change that.
func (d *dispatcher) choose(now time.Time, withTroubled bool) (chosen *choice, next time.Time) {
	candidates, next := d.candidates(now, withTroubled)
	var ready, troubled []*choice
	for _, t := range candidates {
		c, wait := d.route(t.Track)
		if wait > 0 {
			next = earlier(next, now.Add(wait))
		}
		if c == nil {
			continue
		}
		c.track, t.appTurn = t, t.share.turn
		switch c.troubled = c.hold != nil || c.outlet.breaker.Yields(t.Group); {
		case time.Until(c.outlet.rateAllows) > 0:
			next = earlier(next, now.Add(time.Until(c.outlet.rateAllows)))
		case !c.troubled:
			ready = append(ready, c)
		case c.room() > 0:
			troubled = append(troubled, c)
		}
	}
	chosen, wait := firstInTurn(ready)
	if wait > 0 {
		next = earlier(next, now.Add(wait))
	}
	if !withTroubled {
		return chosen, next
	}
	if c := chooseTroubled(troubled, chosen); c != nil && (chosen == nil || !d.troubledWentLast) {
		d.troubledWentLast = true
		return c, next
	}
	d.troubledWentLast = d.troubledWentLast && chosen == nil
	return chosen, next
}

// firstInTurn lets a choice that waits for room keep its place at its outlet. High jobs pass it only if they are few,
// or if the other senders are stuck, which wait is the time until.
func firstInTurn(ready []*choice) (_ *choice, wait time.Duration) {
	slices.SortFunc(ready, func(a, b *choice) int { return byTurn(a.track, b.track) })
	var full []*outlet
	for _, c := range ready {
		switch {
		case c.room() <= 0:
			if !slices.Contains(full, c.outlet) {
				full = append(full, c.outlet)
			}
		case !slices.Contains(full, c.outlet) || c.track.kind().mayPass:
			return c, 0
		case c.track.Priority == High:
			if wait = c.outlet.untilStuck(); wait <= 0 {
				return c, 0
			}
		}
	}
	return nil, wait
}

func (c *choice) room() int { return c.outlet.room(c.channel, c.track.Owner) }

// chooseTroubled goes by turn, not by priority: else one bad urgent message would be every probe.
func chooseTroubled(troubled []*choice, rival *choice) *choice {
	troubled = slices.DeleteFunc(troubled, func(c *choice) bool {
		leastUrgent := Low
		if rival != nil {
			leastUrgent, c.most = rival.track.Priority, 1 // each may take long to be refused
			if rival.track.Owner != c.track.Owner {
				leastUrgent = max(leastUrgent, Normal)
			}
		}
		if c.hold == nil {
			c.channel = leastUrgent // in a more urgent channel, its jobs would pass the rival's after all
		}
		return c.track.Priority > leastUrgent || c.room() <= 0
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
	return slices.MinFunc(troubled, func(a, b *choice) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.track.lastClaim, b.track.lastClaim))
	})
}
