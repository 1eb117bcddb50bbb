package breaker

import (
	"slices"
	"time"
)

// A run is a group's refusals since its mail last got through.
type run struct {
	refusals []refusal // one for each message, of those that are not plainly its own
	own      int       // how many others there were
	ownIn    Group     // the narrowest group that holds those
	last     time.Time
}

type refusal struct {
	job     int64
	stream  Stream
	address string
	group   Group
	fault   *Fault
	began   time.Time
	isNews  bool // else other mail has got through since it was first refused alike, so it is likely to blame
	onTrial bool // a 5xx that evidence could make final
	paused  bool // it stands for all the refusals of a paused domain or stream
	relapse bool // a throttle that has paused it before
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
		r.ownIn = around(r.ownIn, group)
	}
}

// yields reports whether a group draws one refusal after another that is plainly its own. There is nothing to wait
// for, so it is not paused, but other mail should not queue behind it.
func (b *Breaker) yields(g Group) bool {
	r := b.runs[g]
	return g != "" && r != nil && r.ownIn == g && r.own >= [...]int{OneStream: many, OneDomain: several, OneAddress: few}[g.Level()]
}

// count adds a refusal to a group's run.
func (b *Breaker) count(now time.Time, g Group, latest refusal) {
	r := b.runOf(now, g)
	if i := slices.IndexFunc(r.refusals, func(other refusal) bool { return other.job == latest.job }); i >= 0 {
		latest.group = around(r.refusals[i].group, latest.group)
		r.refusals = slices.Delete(r.refusals, i, i+1)
	}
	r.refusals = append(r.refusals[max(len(r.refusals)-many, 0):], latest)
}

// weigh pauses what a group's run calls for, now or once it has been quiet.
func (b *Breaker) weigh(now time.Time, g Group, job int64) {
	r := b.runs[g]
	if r == nil || len(r.refusals) == 0 || r.latest().job != job {
		return
	}
	switch {
	case r.isConclusive(g.Level()):
		b.trip(now, g)
	case g.Level() <= OneStream && r.latest().isNews && b.ripening[g].IsZero() && r.isWidespread():
		b.ripening[g] = now.Add(quiet)
	}
}

// Doubts ranks some paused mail as a probe, by the refusals that its address and then its domain have drawn, as far
// as those are narrower than the pause. The best has none.
func (b *Breaker) Doubts(group Group) (doubts int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for g := range group.outward {
		if b.pauses[g] != nil {
			break
		}
		if r := b.runs[g]; r != nil && g.Level() > OneStream {
			doubts += min(len(r.refusals)+r.own, many) * map[Level]int{OneAddress: many + 1, OneDomain: 1}[g.Level()]
		}
	}
	return doubts
}

// isConclusive reports whether the run calls for a pause at once.
func (r *run) isConclusive(level Level) bool {
	n, latest := len(r.refusals), r.latest()
	switch {
	case n >= many, n >= several && latest.relapse:
		return true
	case level <= OneStream:
		return r.unanswered() >= few || latest.isNews && (latest.fault.Blame == Outlet || latest.fault.Blame == Limit)
	default:
		return level == OneAddress && n >= few
	}
}

// explain keeps only the latest of the refusals that a pause accounts for.
func (r *run) explain(paused Group) {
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

// isWidespread reports whether the run is too much for one bad address or message, or has spread from a paused group.
func (r *run) isWidespread() bool {
	if r == nil {
		return false
	}
	witnesses, addresses := 0, map[string]bool{}
	for _, one := range r.refusals {
		if one.fault.Step != Recipient || !addresses[one.address] {
			witnesses, addresses[one.address] = witnesses+1, true
		}
		alike := func(other refusal) bool { return other.job != one.job && other.fault.Code == one.fault.Code }
		if witnesses >= few || one.paused && slices.ContainsFunc(r.refusals, alike) {
			return true
		}
	}
	return false
}

// endRun drops the refusals that began before a send that got through. For the outlet, that puts them on trial.
func (b *Breaker) endRun(now time.Time, g Group, began time.Time) {
	r := b.runs[g]
	if r == nil {
		return
	}
	r.own = 0
	r.refusals = slices.DeleteFunc(r.refusals, func(refusal refusal) bool {
		passed := !refusal.began.After(began)
		if passed && g == "" && refusal.onTrial {
			b.review(now, refusal.job, false)
		}
		return passed
	})
	if len(r.refusals) == 0 {
		delete(b.runs, g)
	}
	if _, ripening := b.ripening[g]; ripening && r.isWidespread() {
		b.ripening[g] = now.Add(quiet)
	} else {
		delete(b.ripening, g)
	}
}
