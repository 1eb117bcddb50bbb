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
	interval   time.Duration // between probes
	lastProbe  time.Time
	seen       time.Time // when its mail was last refused
	tentative  bool      // it rests on a few refusals while its stream was quiet, so any success in the stream lifts it
}

func (b *Breaker) shortestPause() time.Duration { return min(time.Second, b.longestPause) }

func (b *Breaker) newPause(now, since time.Time, f *Fault) *Pause {
	return &Pause{
		Fault: f, Since: since, NextProbe: now.Add(b.shortestPause()),
		firstReply: f.signature(b.name), interval: b.shortestPause(), lastProbe: now, seen: now,
	}
}

func (b *Breaker) backOff(now time.Time, p *Pause) {
	p.interval = min(2*p.interval, b.longestPause)
	p.NextProbe = now.Add(p.interval)
}

// probeSoon brings the next probe forward. It is for when the last one failed for a reason of its own, and so said
// nothing about the pause.
func (p *Pause) probeSoon(at time.Time) { p.NextProbe = earlier(p.NextProbe, at) }

// trip pauses a group if its run calls for that. It pauses narrower groups first: they may be the whole cause, and once
// their mail is set apart, a probe can be chosen from the rest.
func (b *Breaker) trip(now time.Time, g Group) {
	_, isDue := b.pauseDue[g]
	run := b.runs[g]
	for level := OneDomain; level > g.Level(); level-- {
		for _, r := range slices.Clone(run.refusals) {
			if inner := r.group.widened(level); inner.Level() == level && b.pauses[inner] == nil && b.runs[inner].isWidespread() {
				b.pause(now, inner)
			}
		}
	}
	if delete(b.pauseDue, g); run.isConclusive(g.Level()) || isDue && run.isWidespread() {
		b.pause(now, g)
	}
}

// pause holds the narrowest group that has all of g's run, and asks for the run's messages to get their attempts back.
func (b *Breaker) pause(now time.Time, g Group) {
	refusals, latest := b.runs[g].refusals, b.runs[g].latest()
	since, held := latest.began, latest.group.widened(max(g.Level(), OneDomain))
	for _, r := range refusals {
		if held = commonGroup(held, r.group); r.fault.Code == latest.fault.Code {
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
		p.To, p.tentative = domainOf(latest.address), len(refusals) < manyRefusals
	}
	for _, r := range refusals {
		b.review(now, r.job, true)
	}
	for wider := range held.outward {
		if wider != held && held.Level() < OneAddress && b.runs[wider] != nil { // one address may be all that an app mails
			b.runs[wider].collapse(held)
		}
	}
}

// lift ends the pauses that a success disproves. Narrower ones may have had the same cause, so they are probed at once.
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
		} else {
			p.Fault = p.Fault.without(address)
		}
	}
	for _, r := range b.runs { // a later pause would show one of these
		for i := range r.refusals {
			r.refusals[i].fault = r.refusals[i].fault.without(address)
		}
	}
}
