package breaker

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// maxPauses bounds what the dispatcher must look through. Past it, no more addresses or domains are paused.
const maxPauses = 200

// A Pause holds a group's mail, but for one probe now and then. The first to get through lifts it.
type Pause struct {
	Group     Group
	Stream    Stream    // unless the group is the whole outlet
	To        string    // the address or domain, for a group that narrow
	Fault     *Fault    // the latest
	Since     time.Time // when its mail was first refused with this code
	NextProbe time.Time

	firstReply signature
	rest       time.Duration
	lastProbe  time.Time
	seen       time.Time // when its mail was last refused
	tentative  bool      // it rests on its stream having been quiet, so any success there lifts it
}

func (b *Breaker) shortestPause() time.Duration { return min(time.Second, b.longestPause) }

func (b *Breaker) newPause(now, since time.Time, f *Fault) *Pause {
	return &Pause{
		Fault: f, Since: since, NextProbe: now.Add(b.shortestPause()),
		firstReply: f.signature(b.name), rest: b.shortestPause(), lastProbe: now, seen: now,
	}
}

func (b *Breaker) restAfterProbe(now time.Time, p *Pause) {
	p.rest = min(2*p.rest, b.longestPause)
	p.NextProbe = now.Add(p.rest)
}

// probeSoon is for a probe that has shown nothing, since it drew a refusal of its own.
func (p *Pause) probeSoon(at time.Time) { p.NextProbe = earlier(p.NextProbe, at) }

// trip pauses what a run calls for. Groups within it come first, since they may explain it, and since pausing them sets
// their mail apart, so that a probe can find the rest.
func (b *Breaker) trip(now time.Time, g Group) {
	_, ripe := b.ripening[g]
	run := b.runs[g]
	for level := OneDomain; level > g.Level(); level-- {
		for _, r := range slices.Clone(run.refusals) {
			if inner := r.group.widened(level); inner.Level() == level && b.pauses[inner] == nil && b.runs[inner].isWidespread() {
				b.pause(now, inner)
			}
		}
	}
	if delete(b.ripening, g); run.isConclusive(g.Level()) || ripe && run.isWidespread() {
		b.pause(now, g)
	}
}

// pause holds the narrowest group that has all of g's run, and excuses that run.
func (b *Breaker) pause(now time.Time, g Group) {
	refusals, latest := b.runs[g].refusals, b.runs[g].latest()
	since, held := latest.began, latest.group.widened(max(g.Level(), OneDomain))
	for _, r := range refusals {
		if held = around(held, r.group); r.fault.Code == latest.fault.Code {
			since = earlier(since, r.began)
		}
	}
	if len(b.pauses) >= maxPauses && g.Level() <= OneStream {
		held = held.widened(OneStream)
	}
	if b.pauses[held] != nil || len(b.pauses) >= maxPauses && held.Level() > OneStream {
		return
	}
	p := b.newPause(now, since, latest.fault)
	p.Group, p.Stream, b.pauses[held] = held, latest.stream, p
	switch held.Level() {
	case OneAddress:
		p.To = latest.address
	case OneDomain:
		p.To, p.tentative = domainOf(latest.address), len(refusals) < many
	}
	for _, r := range refusals {
		b.review(now, r.job, true)
	}
	for wider := range held.outward {
		if wider != held && held.Level() < OneAddress && b.runs[wider] != nil { // one address may be all that an app mails
			b.runs[wider].explain(held)
		}
	}
}

// lift ends the pauses that a success speaks against. Those within them may have had the same cause, so they probe.
func (b *Breaker) lift(now time.Time, address Group, began time.Time) {
	for g, p := range b.pauses {
		if began.Before(p.Since) || !g.Contains(address) && (!p.tentative || !g.widened(OneStream).Contains(address)) {
			continue
		}
		delete(b.pauses, g)
		for _, inner := range b.pauses {
			if g.Contains(inner.Group) {
				inner.NextProbe = now
			}
		}
	}
}

func (b *Breaker) narrowestPause(group Group) *Pause {
	for g := range group.outward {
		if p := b.pauses[g]; p != nil {
			return p
		}
	}
	return nil
}

// A Hold is what the pauses around a group mean for its mail.
type Hold struct {
	Pause                // the narrowest; its NextProbe is zero if no message can be the probe
	EagerProbe time.Time // when one may go sooner than that, for untried mail that has nowhere else to go
	FailsOver  bool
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
		b.restAfterProbe(now, p)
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

// Apart returns the narrowest group around some mail that other mail should be able to pass, or the empty one.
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

func (b *Breaker) goDown(now time.Time, f *Fault) {
	if b.down == nil {
		b.down = b.newPause(now, now, f)
	}
	b.down.Fault = f
}

// Dialed records a probe that only opened a connection. The fault is nil if that worked.
func (b *Breaker) Dialed(now time.Time, f *Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f == nil {
		b.down, b.reached = nil, true
		return
	}
	if b.down != nil {
		b.restAfterProbe(now, b.down)
	}
	b.goDown(now, f)
}

// NextDial is when to probe an outlet that cannot be reached. It is zero for any other.
func (b *Breaker) NextDial() (at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down != nil {
		at = b.down.NextProbe
	}
	return at
}

// ProbeNow cuts every pause short.
func (b *Breaker) ProbeNow(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range append(slices.Collect(maps.Values(b.pauses)), b.down) {
		if p != nil {
			p.NextProbe, p.lastProbe = now, time.Time{}
		}
	}
}

// Forget drops what names an address, or may quote it.
func (b *Breaker) Forget(address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last.to = slices.DeleteFunc(b.last.to, func(to string) bool { return strings.EqualFold(to, address) })
	for g, p := range b.pauses {
		if strings.EqualFold(p.To, address) {
			delete(b.pauses, g)
			delete(b.runs, g)
		} else if strings.Contains(strings.ToLower(p.Fault.Reply), strings.ToLower(address)) {
			p.Fault = new(*p.Fault)
			p.Fault.Reply = p.Fault.Code
		}
	}
}
