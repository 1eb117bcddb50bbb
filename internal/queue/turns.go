package queue

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
)

// A rota is the apps that take turns at one outlet. An outlet has two: one for low jobs, and one for the others. The
// app whose last turn is longest ago goes first, so one that was idle passes those with a backlog.
type rota struct {
	shares  map[string]*share
	waiting int // the shares that have a track in line
}

// A share is an app's place in a rota.
type share struct {
	rota   *rota
	turn   int64    // the number of its last claim
	inLine []*track // those that wait for nothing but their turn
}

func (r *rota) shareOf(app string) *share {
	if r.shares == nil {
		r.shares = map[string]*share{}
	}
	if r.shares[app] == nil {
		r.shares[app] = &share{rota: r}
	}
	return r.shares[app]
}

func (s *share) join(t *track) {
	if s.inLine = append(s.inLine, t); len(s.inLine) == 1 {
		s.rota.waiting++
	}
}

func (s *share) leave(t *track) {
	if i := slices.Index(s.inLine, t); i >= 0 {
		if s.inLine = slices.Delete(s.inLine, i, i+1); len(s.inLine) == 0 {
			s.rota.waiting--
		}
	}
}

func (s *share) setTurn(turn int64) {
	s.turn = turn
	for _, t := range s.inLine {
		t.appTurn = turn
		heap.Fix(t.line, t.index)
	}
}

// byTurn orders tracks: low ones last, then by whose app has waited longest, and within an app by priority.
func byTurn(a, b *track) int {
	if order := cmp.Or(a.Priority/Low-b.Priority/Low, cmp.Compare(a.appTurn, b.appTurn)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Owner, b.Owner), a.Priority-b.Priority, cmp.Compare(a.lastClaim, b.lastClaim))
}

const (
	// shortestTurn is the fewest jobs that an app is given at once. Each turn costs a query, and pages of its own to write.
	shortestTurn = 4
	// mostTurnsOnPostgres is how many turns may share half a channel. A query there is a round trip, so turns are longer.
	mostTurnsOnPostgres = 3
)

// turnLength is how many jobs to claim in a choice's turn. An app that is alone fills the channel's room. Apps that
// compete get a fixed number, or those whose turn met more room would get more than the others.
func (c *choice) turnLength(apps, room int) int {
	if c.outlet.dispatcher.queue.store.Shared() {
		apps = min(apps, mostTurnsOnPostgres)
	}
	switch length := max(cap(c.outlet.jobs[c.channel])/2/max(apps, 1), shortestTurn); {
	case c.maxJobs > 0:
		return c.maxJobs
	case apps <= 1:
		return room
	case c.track.Priority == High && !c.track.backlogged:
		return max(length, c.outlet.Senders) // a few login codes at once are no backlog
	default:
		return length
	}
}
