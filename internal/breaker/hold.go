package breaker

import "time"

// A Hold is what the pauses around a group mean for its mail.
type Hold struct {
	Pause                // the narrowest; its NextProbe is zero if no message can be the probe
	EagerProbe time.Time // an earlier time for the probe, for untried mail that has no other outlet
	FailsOver  bool      // the mail may try the next outlet
}

// Hold is nil if a group's mail may go. Low mail that was refused for its content does not fail over, since a spam
// run must not burn the backup too.
func (b *Breaker) Hold(group Group, low bool) (hold *Hold) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for g := range group.outward {
		p := b.pauses[g]
		if p == nil {
			continue
		}
		if hold == nil {
			hold = &Hold{Pause: *p}
		}
		spam := low && p.Fault.Step == Content && p.Fault.Blame == Unclear
		hold.FailsOver = hold.FailsOver || (g.Level() < OneAddress || b.stops(p)) && !spam
		hold.EagerProbe = later(hold.EagerProbe, p.lastProbe.Add(b.shortestPause()))
	}
	if b.down != nil {
		hold = &Hold{Pause: *b.down, FailsOver: hold == nil || hold.FailsOver}
		hold.NextProbe = time.Time{}
	} else if hold != nil {
		hold.NextProbe = later(hold.NextProbe, hold.EagerProbe)
	}
	return hold
}

// Probe notes that one message of a held group is on its way.
func (b *Breaker) Probe(now time.Time, group Group) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.narrowestPause(group); p != nil {
		b.backOff(now, p)
	}
	for g := range group.outward {
		if p := b.pauses[g]; p != nil {
			p.lastProbe, p.NextProbe = now, later(p.NextProbe, now.Add(b.shortestPause()))
		}
	}
}

// Calm reports whether nothing is paused or being refused, which spares a caller working out any group.
func (b *Breaker) Calm() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.runs) == 0 && len(b.pauses) == 0 && b.down == nil
}

// Apart returns the narrowest group around some mail that is paused or yields, or the empty group. The queue gives that
// group a track of its own, so that other mail can pass it.
func (b *Breaker) Apart(group Group) Group {
	b.mu.Lock()
	defer b.mu.Unlock()
	for g := range group.outward {
		if b.pauses[g] != nil || b.yields(g) {
			return g
		}
	}
	return ""
}

// Yields reports whether a group that is set apart should give way to all other mail, whatever its priority.
func (b *Breaker) Yields(g Group) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.yields(g.widened(g.Level()))
}

// Doubts scores some paused mail as a candidate for the probe: the lower, the likelier to get through. It counts the
// refusals of its address, and then of its domain, where those groups are narrower than the pause.
func (b *Breaker) Doubts(group Group) (doubts int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for g := range group.outward {
		if b.pauses[g] != nil {
			break
		}
		if r := b.runs[g]; r != nil && g.Level() > OneStream {
			doubts += min(len(r.refusals)+r.own, manyRefusals) * map[Level]int{OneAddress: manyRefusals + 1, OneDomain: 1}[g.Level()]
		}
	}
	return doubts
}

// yields reports whether a group's messages keep failing by their own fault, as in a list of unknown users. Waiting
// would not help, so the group is not paused, but other mail should not queue behind it.
func (b *Breaker) yields(g Group) bool {
	r := b.runs[g]
	return g != "" && r != nil && r.ownIn == g && r.own >= [...]int{OneStream: manyRefusals, OneDomain: severalRefusals, OneAddress: fewRefusals}[g.Level()]
}
