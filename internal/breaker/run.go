package breaker

import (
	"slices"
	"time"
)

// A run is a group's refusals since its mail last got through.
type run struct {
	refusals []refusal // the latest of each message, leaving out those that are plainly its own
	own      int       // how many were plainly a message's own
	ownIn    Group     // the narrowest group that holds those
	last     time.Time
}

type refusal struct {
	job            int64
	stream         Stream
	address        string
	group          Group
	fault          *Fault
	began          time.Time
	isFresh        bool // no other mail has got through since this message first drew this reply
	onTrial        bool // a 5xx that evidence could make final
	paused         bool // it stands for all the refusals of a paused domain or stream
	throttledAgain bool // a throttle that has caused a pause of this message before
}

func (r *run) latest() refusal { return r.refusals[len(r.refusals)-1] }

func (b *Breaker) runOf(now time.Time, g Group) *run {
	if b.runs[g] == nil {
		b.runs[g] = &run{}
	}
	b.runs[g].last = now
	return b.runs[g]
}

func (b *Breaker) countOwn(now time.Time, group Group) {
	for g := range group.outward {
		r := b.runOf(now, g)
		if r.own++; r.own == 1 {
			r.ownIn = group
		}
		r.ownIn = commonGroup(r.ownIn, group)
	}
}

// count adds a refusal to a group's run.
func (b *Breaker) count(now time.Time, g Group, latest refusal) {
	r := b.runOf(now, g)
	if i := slices.IndexFunc(r.refusals, func(other refusal) bool { return other.job == latest.job }); i >= 0 {
		latest.group = commonGroup(r.refusals[i].group, latest.group)
		r.refusals = slices.Delete(r.refusals, i, i+1)
	}
	r.refusals = append(r.refusals[max(len(r.refusals)-manyRefusals, 0):], latest)
}

// pauseIfDue pauses a group whose run is conclusive. For a run that is only widespread, it schedules a pause, which a
// success within quietPeriod calls off.
func (b *Breaker) pauseIfDue(now time.Time, g Group, job int64) {
	r := b.runs[g]
	if r == nil || len(r.refusals) == 0 || r.latest().job != job {
		return
	}
	switch {
	case r.isConclusive(g.Level()):
		b.trip(now, g)
	case g.Level() <= OneStream && r.latest().isFresh && b.pauseDue[g].IsZero() && r.isWidespread():
		b.pauseDue[g] = now.Add(quietPeriod)
	}
}

// isConclusive reports whether the run calls for a pause at once.
func (r *run) isConclusive(level Level) bool {
	n, latest := len(r.refusals), r.latest()
	switch {
	case n >= manyRefusals, n >= severalRefusals && latest.throttledAgain:
		return true
	case level <= OneStream:
		return r.unanswered() >= fewRefusals || latest.isFresh && (latest.fault.Blame == Outlet || latest.fault.Blame == Limit)
	default:
		return level == OneAddress && n >= fewRefusals
	}
}

// collapse replaces the refusals that a new pause explains with the latest of them, so that they do not also pause a
// wider group.
func (r *run) collapse(paused Group) {
	explained := func(one refusal) bool { return paused.Contains(one.group) }
	for _, one := range slices.Backward(r.refusals) {
		if explained(one) {
			one.paused = true
			r.refusals = append(slices.DeleteFunc(r.refusals, explained), one)
			return
		}
	}
}

func (r *run) unanswered() (n int) {
	for _, refusal := range r.refusals {
		if refusal.fault.Blame == Unanswered || refusal.fault.Blame == Lost {
			n++
		}
	}
	return n
}

// isWidespread reports whether one bad address or message cannot explain the run, or whether a paused group's refusal
// has appeared outside that group.
func (r *run) isWidespread() bool {
	if r == nil {
		return false
	}
	distinct, addresses := 0, map[string]bool{}
	for _, one := range r.refusals {
		if one.fault.Step != Recipient || !addresses[one.address] {
			distinct, addresses[one.address] = distinct+1, true
		}
		alike := func(other refusal) bool { return other.job != one.job && other.fault.Code == one.fault.Code }
		if distinct >= fewRefusals || one.paused && slices.ContainsFunc(r.refusals, alike) {
			return true
		}
	}
	return false
}

// endRun drops the refusals of sends that began before one that got through. In the whole outlet's run it also asks for
// a review of those on trial, since the outlet has now been shown to work.
func (b *Breaker) endRun(now time.Time, g Group, began time.Time) {
	r := b.runs[g]
	if r == nil {
		return
	}
	r.own = 0
	r.refusals = slices.DeleteFunc(r.refusals, func(refusal refusal) bool {
		isOlder := !refusal.began.After(began)
		if isOlder && g == "" && refusal.onTrial {
			b.review(now, refusal.job, false)
		}
		return isOlder
	})
	if len(r.refusals) == 0 {
		delete(b.runs, g)
	}
	if _, isPending := b.pauseDue[g]; isPending && r.isWidespread() {
		b.pauseDue[g] = now.Add(quietPeriod)
	} else {
		delete(b.pauseDue, g)
	}
}
