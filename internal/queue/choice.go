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
	maxJobs  int           // the most to claim; 0 is no limit
	channel  int           // which of the outlet's channels its jobs go into
	hold     *breaker.Hold // set if only a probe may go
	troubled bool          // it is a probe, or its group keeps failing: see Breaker.Yields
	untried  bool          // the held track has new mail, which makes a good probe
}

// choose returns the track to claim from next: the first in turn whose outlet has room. Troubled tracks get at most
// every second claim, so that they cannot crowd out healthy mail. If nothing can go now, next is when to look again.
func (d *dispatcher) choose(now time.Time, withTroubled bool) (chosen *choice, next time.Time) {
	candidates, next := d.candidates(now, withTroubled)
	var ready, troubled []*choice
	for _, t := range candidates {
		c, wait := d.place(t.Track)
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

// firstInTurn returns the first choice that has room. One that has no room blocks those behind it at its outlet, or it
// might never get its turn. High jobs may pass it if they have no backlog, or if the outlet's senders are stuck; wait
// is how long it is until they count as stuck.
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

// chooseTroubled picks among the probes and the tracks that yield. rival is the healthy choice that would go otherwise,
// if any. Tracks take turns here whatever their priority, or one bad urgent message would be every probe.
func chooseTroubled(troubled []*choice, rival *choice) *choice {
	troubled = slices.DeleteFunc(troubled, func(c *choice) bool {
		leastUrgent := Low
		if rival != nil {
			leastUrgent, c.maxJobs = rival.track.Priority, 1 // a refusal may be slow, and the rival waits meanwhile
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
		if c.untried {
			return int(c.track.Group.Level())*(Low+1) + c.track.Priority
		}
		return math.MaxInt
	}
	return slices.MinFunc(troubled, func(a, b *choice) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.track.lastClaim, b.track.lastClaim))
	})
}
