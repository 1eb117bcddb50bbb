// Package breaker decides whose fault a refusal is, and pauses no more mail than the evidence covers.
//
// A reply's words are only a hint. What counts is whether other mail gets through: see "Whose fault" in
// docs/delivery.md. The package does no I/O and reads no clock.
//
// It keeps two kinds of evidence:
//
//   - A run is the refusals of a Group since its mail last got through. A long or widespread run leads to a Pause, which
//     holds the group's mail until a probe gets through (run.go, pause.go).
//   - A Streak is the refusals of one recipient of one message. If other mail gets through meanwhile, an unclear 5xx
//     goes on trial: the message is sent again, and a Ruling makes the refusal final if it recurs (ruling.go).
package breaker

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// fewRefusals in a row pause an address. Refusals of that many different addresses pause a wider group, if nothing
	// gets through for quietPeriod.
	fewRefusals = 3
	// manyRefusals in a row pause their group at once. With far fewer, a list that is mostly bad would stall.
	manyRefusals = 100
	// severalRefusals pause a group if they are a throttle that has paused it before. That many of the messages' own
	// faults make a domain yield.
	severalRefusals = 10
	// quietPeriod is how long nothing must get through before a few refusals mean something.
	quietPeriod   = time.Second
	evidenceLasts = time.Hour
	// maxRuns bounds the groups whose refusals are counted.
	maxRuns = 10_000
)

// A Breaker judges the sends of one outlet. It is safe for use by many goroutines.
type Breaker struct {
	name         string
	longestPause time.Duration

	mu          sync.Mutex
	lastSuccess map[Group]time.Time // for the outlet and each stream: when the latest send that got through began
	runs        map[Group]*run
	pauseDue    map[Group]time.Time // when a group will be paused, unless its mail gets through first
	pauses      map[Group]*Pause
	down        *Pause // until a connection can be opened again
	last        delivery
	reached     bool

	// The latest send's stream and its group, cached because working out a group takes a hash.
	stream      Stream
	streamGroup Group

	reviews   []Review                // in the order of their times
	throttles map[signature]time.Time // when mail that had drawn a reply last got through
	trials    map[signature]trialRecord
	forgotAt  time.Time
}

// A delivery is the recipients that one send got through to.
type delivery struct {
	to     []string
	partly bool // others drew an unclear refusal
}

// New makes a breaker for an outlet. No pause lasts longer than longestPause, or than 30 seconds.
func New(name string, longestPause time.Duration) *Breaker {
	return &Breaker{
		name: name, longestPause: min(longestPause, 30*time.Second),
		lastSuccess: map[Group]time.Time{}, runs: map[Group]*run{}, pauseDue: map[Group]time.Time{}, pauses: map[Group]*Pause{},
		throttles: map[signature]time.Time{}, trials: map[signature]trialRecord{},
	}
}

// A Send is one try at a message. Sends are ordered by when they began, so one still in flight proves nothing.
type Send struct {
	Job     int64
	Stream  Stream
	Began   time.Time
	Results []Result
}

// A Result is what a send did for one recipient.
type Result struct {
	Address string  // empty where the outlet knows no recipients
	Fault   *Fault  // nil if it got through
	Streak  *Streak // the recipient's, which Record updates
}

// Record takes a send as evidence, and reports whether that may have changed a pause or when Advance is due.
func (b *Breaker) Record(now time.Time, s Send) (changed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.Stream != b.stream || b.streamGroup == "" {
		b.stream, b.streamGroup = s.Stream, s.Stream.Group()
	}
	stream := b.streamGroup
	b.forgetOld(now)
	pauses, reviews := len(b.pauses), len(b.reviews)
	b.delivered(now, s, stream)
	for _, r := range s.Results {
		if r.Fault != nil && r.Fault.Blame != Nobody {
			b.refused(now, s, stream, r)
			changed = true
		}
	}
	return changed || len(b.pauses) != pauses || len(b.reviews) != reviews
}

func (b *Breaker) delivered(now time.Time, s Send, stream Group) {
	var d delivery
	for _, r := range s.Results {
		if r.Fault != nil {
			d.partly = d.partly || r.Fault.Blame == Unclear
			continue
		}
		if r.Streak.Permanent {
			b.throttles[r.Streak.Reply], b.throttles[signature{Code: r.Streak.Reply.Code}] = now, now
		}
		*r.Streak, d.to = Streak{}, append(d.to, r.Address)
	}
	// A relay that has blocked the account may still take one local recipient, such as an archive. So a second partial
	// success with the same recipients is no evidence.
	if d.to == nil || d.partly && b.last.partly && slices.Equal(d.to, b.last.to) {
		return
	}
	b.last, b.reached = d, true
	for g := range stream.outward {
		b.lastSuccess[g] = later(b.lastSuccess[g], s.Began)
	}
	if len(b.runs) == 0 && len(b.pauses) == 0 {
		return
	}
	for _, to := range d.to {
		address := stream.To(to)
		for g := range address.outward {
			b.endRun(now, g, s.Began)
		}
		b.lift(now, address, s.Began)
	}
}

func (b *Breaker) refused(now time.Time, s Send, stream Group, r Result) {
	f, group := r.Fault, stream
	if f.Blame == Down {
		b.goDown(now, f)
		return
	}
	if f.Step != Sender {
		group = stream.To(r.Address)
	}
	pause := b.narrowestPause(group)
	if f.Blame == Own {
		*r.Streak = Streak{}
		b.countOwn(now, group)
		if pause != nil {
			pause.probeSoon(now.Add(b.shortestPause()))
		}
		return
	}
	b.extendStreak(r.Streak, f, s.Began)
	throttle := b.isThrottle(now, *r.Streak)
	refusal := refusal{
		job: s.Job, stream: s.Stream, address: strings.ToLower(r.Address), group: group, fault: f, began: s.Began,
		isFresh: r.Streak.Retrials == 0, onTrial: r.Streak.Permanent && !throttle, throttledAgain: throttle && r.Streak.Excused,
	}
	if pause != nil {
		b.refusedInPause(now, pause, refusal)
		return
	}
	if refusal.onTrial {
		b.noteTrial(now, *r.Streak)
	}
	// The first retry does not wait for evidence: if the cause is a quota, it may get the next free slot.
	if refusal.onTrial && (r.Streak.Tries == 1 || b.succeededSince("", s.Began) || r.Streak.Retrials >= retrials) {
		b.review(now, s.Job, false)
	}
	if b.isKnownBad(stream, *r.Streak) {
		return
	}
	for g := range group.outward {
		if !b.succeededSince(g, s.Began) {
			b.count(now, g, refusal)
		}
	}
	for g := range group.outward {
		b.pauseIfDue(now, g, s.Job)
	}
}

// refusedInPause records a refusal of paused mail. It counts only for the groups within the pause.
func (b *Breaker) refusedInPause(now time.Time, p *Pause, r refusal) {
	if reply := r.fault.signature(b.name); reply != p.firstReply || reply != p.Fault.signature(b.name) {
		p.probeSoon(now.Add(b.shortestPause()))
	}
	p.Fault, p.seen = r.fault, now
	for g := range r.group.outward {
		if g == p.Group {
			return
		}
		if b.count(now, g, r); b.runs[g].isConclusive(g.Level()) || g.Level() < OneAddress && b.runs[g].isWidespread() {
			b.pause(now, g)
		}
	}
}

// isKnownBad reports whether a recipient keeps being refused while the rest of its stream gets through. Its further
// refusals then say nothing about the outlet.
func (b *Breaker) isKnownBad(stream Group, s Streak) bool {
	return s.Retrials > 0 && !s.Excused && (s.Prompt || !s.Permanent) && b.succeededSince(stream, s.Since)
}

// succeededSince reports whether a send that began no earlier than t has got through, for the outlet or a stream.
func (b *Breaker) succeededSince(g Group, t time.Time) bool { return !b.lastSuccess[g].Before(t) }

// Advance lets time pass. It returns the reviews that are due, and when to call it again, if ever.
func (b *Breaker) Advance(now time.Time) (due []Review, next time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range slices.Sorted(maps.Keys(b.pauseDue)) {
		if at := b.pauseDue[g]; at.After(now) {
			next = earlier(next, at)
		} else {
			b.trip(now, g)
		}
	}
	for len(b.reviews) > 0 && !b.reviews[0].at.After(now) {
		due, b.reviews = append(due, b.reviews[0]), b.reviews[1:]
	}
	if len(b.reviews) > 0 {
		next = earlier(next, b.reviews[0].at)
	}
	return due, next
}

// forgetOld drops old evidence. If there are too many runs, it drops the short ones too.
func (b *Breaker) forgetOld(now time.Time) {
	crowded := len(b.runs) > maxRuns
	if !crowded && now.Sub(b.forgotAt) < time.Minute {
		return
	}
	b.forgotAt = now
	old := func(g Group, t time.Time) bool { return g != "" && now.Sub(t) > evidenceLasts }
	maps.DeleteFunc(b.runs, func(g Group, r *run) bool {
		return old(g, r.last) || crowded && g != "" && len(r.refusals)+r.own < manyRefusals
	})
	maps.DeleteFunc(b.pauseDue, func(g Group, _ time.Time) bool { return b.runs[g] == nil })
	maps.DeleteFunc(b.pauses, func(g Group, p *Pause) bool { return old(g, p.seen) && !b.stops(p) })
	maps.DeleteFunc(b.lastSuccess, old)
	maps.DeleteFunc(b.throttles, func(_ signature, t time.Time) bool { return now.Sub(t) > evidenceLasts })
	maps.DeleteFunc(b.trials, func(_ signature, p trialRecord) bool { return now.Sub(p.since) > evidenceLasts })
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
