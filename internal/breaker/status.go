package breaker

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Status is an outlet's health at one moment.
type Status struct {
	Reached bool // it has answered since this node started
	Proven  bool // mail has got through since then
	// Stopped is set while it cannot be reached, or while it has refused all that it was offered.
	Stopped *Pause
	Pauses  []Pause // the others that hold mail now, the widest first
}

// Status leaves out a pause that lies within another, or whose probes have ceased for want of mail.
func (b *Breaker) Status(now time.Time) Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := Status{Reached: b.reached, Proven: !b.lastSuccess[""].IsZero()}
	if b.down != nil {
		s.Stopped = new(*b.down)
	}
	for _, p := range slices.SortedFunc(maps.Values(b.pauses), widestFirst) {
		switch {
		case p.Group != "" && b.narrowestPause(p.Group.widened(p.Group.Level()-1)) != nil:
		case s.Stopped == nil && b.stops(p):
			s.Stopped = new(*p)
		case now.Sub(p.seen) < 2*time.Minute:
			s.Pauses = append(s.Pauses, *p)
		}
	}
	return s
}

func widestFirst(a, b *Pause) int { return cmp.Or(len(a.Group)-len(b.Group), a.Since.Compare(b.Since)) }

// stops reports whether a pause may mean that the whole outlet refuses mail, since none has got through since its
// refusals began.
func (b *Breaker) stops(p *Pause) bool {
	level := p.Group.Level()
	switch {
	case b.succeededSince("", p.Since):
		return false
	case level == OneAddress && (!p.Fault.Permanent || p.seen.Sub(p.Since) < 30*time.Second):
		return false
	case level < OneDomain || p.Fault.Step != Recipient || b.last.to == nil:
		return true
	default: // a refused address or domain suggests an outage only if the last success went to it
		return slices.ContainsFunc(b.last.to, func(to string) bool { return p.Group.Contains(p.Stream.Group().To(to)) })
	}
}

// Up is false until the outlet has been reached.
func (s Status) Up() bool { return s.Reached && s.Stopped == nil }

// All is Stopped, if that is set, and then Pauses.
func (s Status) All() []Pause {
	if s.Stopped == nil {
		return s.Pauses
	}
	return append([]Pause{*s.Stopped}, s.Pauses...)
}
