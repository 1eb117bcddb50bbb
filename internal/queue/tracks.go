package queue

import (
	"slices"
	"sync"
	"time"

	"mailq/internal/store"
)

// tracks sorts the tracks that may have work into lines, by what each waits for. A dispatcher then looks only at the
// head of each line, however many tracks there are. As with a dueTime, noting only ever makes a time earlier, so
// nothing noted during a claim is lost.
type tracks struct {
	changed signal

	mu       sync.Mutex
	all      map[store.Track]*track
	later    line           // not due, or not looked at yet
	resting  line           // waiting for their app's rate limit
	held     line           // until the policies change, or a hang ends
	troubled line           // singled out by a breaker; the head says nothing of the rest, so all are looked at
	inTurn   map[kind]*line // waiting for nothing but their turn
}

// A kind is what the tracks in one line of inTurn have in common, so that the first can stand for all.
type kind struct {
	route    string
	priority int
	mayPass  bool // high, and without a backlog
}

func newTracks() *tracks {
	return &tracks{
		changed: newSignal(), all: map[store.Track]*track{}, inTurn: map[kind]*line{},
		later:   line{order: func(a, b *track) int { return a.due.Compare(b.due) }},
		resting: line{order: func(a, b *track) int { return a.restUntil.Compare(b.restUntil) }},
	}
}

// note ignores the zero time.
func (ts *tracks) note(key store.Track, at time.Time) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.noteLocked(key, at)
}

func (ts *tracks) noteLocked(key store.Track, at time.Time) {
	t := ts.all[key]
	if at.IsZero() || t != nil && !t.due.IsZero() && !at.Before(t.due) {
		return
	}
	if t == nil {
		t = &track{Track: key}
		ts.all[key] = t
	}
	ts.move(t, nil)
	t.due = at
	ts.move(t, &ts.later)
	ts.changed.raise()
}

// move keeps a track's share in step with its line.
func (ts *tracks) move(t *track, to *line) {
	if t.share != nil {
		t.share.leave(t)
		t.appTurn = t.share.turn
	}
	t.moveTo(to)
	if to != nil && to == ts.inTurn[t.kind()] {
		t.share.join(t)
	}
}

func (t *track) kind() kind { return kind{t.Route, t.Priority, t.Priority == High && !t.backlogged} }

func (ts *tracks) turnLine(t *track) *line {
	if ts.inTurn[t.kind()] == nil {
		ts.inTurn[t.kind()] = &line{order: byTurn}
	}
	return ts.inTurn[t.kind()]
}

// recheckHeld has the tracks that a policy or a hang holds looked at again.
func (ts *tracks) recheckHeld() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range slices.Concat(ts.resting.tracks, ts.held.tracks) {
		ts.move(t, &ts.later)
	}
	ts.changed.raise()
}

// anyDue is also true while a track is being claimed from.
func (ts *tracks) anyDue(now time.Time) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	first := ts.later.first()
	return len(ts.all) > ts.later.Len() || first != nil && !first.due.After(now)
}

// candidates returns the first track of each kind, and the troubled ones if asked. next is when time alone will bring others.
func (d *dispatcher) candidates(now time.Time, withTroubled bool) (found []*track, next time.Time) {
	ts, calm := d.tracks, d.calm()
	// stays reports whether a track is in the right line, and moves it there if not.
	stays := func(t *track) bool {
		to := d.lineFor(t, now, calm)
		if to == t.line {
			return true
		}
		ts.move(t, to)
		return false
	}
	firstThatStays := func(l *line) *track {
		for l.first() != nil && !stays(l.first()) {
		}
		return l.first()
	}
	firstThatStays(&ts.later)
	for t := ts.resting.first(); t != nil && time.Until(t.restUntil) <= 0; t = ts.resting.first() {
		ts.move(t, nil)
		stays(t)
	}
	if withTroubled {
		for _, t := range slices.Clone(ts.troubled.tracks) {
			stays(t)
		}
	}
	for _, l := range ts.inTurn {
		if t := firstThatStays(l); t != nil {
			found = append(found, t)
		}
	}
	if withTroubled {
		found = append(found, ts.troubled.tracks...)
	}
	if t := ts.later.first(); t != nil {
		next = t.due
	}
	if t := ts.resting.first(); t != nil {
		next = earlier(next, now.Add(time.Until(t.restUntil)))
	}
	return found, next
}

// lineFor is the line that a track belongs in now.
func (d *dispatcher) lineFor(t *track, now time.Time, calm bool) *line {
	ts := d.tracks
	if t.due.After(now) {
		return &ts.later
	}
	if t.share == nil {
		i := slices.IndexFunc(d.outlets, func(o *outlet) bool { return o.serves(t.Route) })
		if i < 0 {
			return &ts.held
		}
		t.share = d.outlets[i].rotas[t.Priority/Low].shareOf(t.Owner)
	}
	if d.queue.holdsApp(t.Track) || d.waitsForHang(t.Track) {
		return &ts.held
	}
	if rest, ok := d.rests[t.Owner]; ok && time.Until(rest.until) > 0 && rest.spacing == d.queue.spacingOf(t.Track) {
		t.restUntil = rest.until
		return &ts.resting
	}
	if !calm && d.isTroubled(t.Track) {
		return &ts.troubled
	}
	return ts.turnLine(t)
}
