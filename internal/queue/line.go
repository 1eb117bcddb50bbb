package queue

import (
	"container/heap"
	"time"

	"mailq/internal/store"
)

// A track is a store.Track that may have work, as its dispatcher knows it.
type track struct {
	store.Track
	due        time.Time // no free job is due earlier; zero while it is being claimed from
	backlogged bool      // its last claim left due jobs behind
	lastClaim  int64     // the number of its last claim, so that an app's tracks take turns
	restUntil  time.Time // by our own clock, while its app's rate holds it

	share   *share // nil if no outlet serves it
	appTurn int64  // a copy of share.turn, since a heap can take only one change of order at a time
	line    *line
	index   int
}

// A line is a heap of tracks. A track stands in one line at most.
type line struct {
	tracks []*track
	order  func(a, b *track) int // nil if the order does not matter
}

// first is nil if the line is empty.
func (l *line) first() *track {
	if len(l.tracks) == 0 {
		return nil
	}
	return l.tracks[0]
}

// moveTo with nil takes a track out of every line.
func (t *track) moveTo(to *line) {
	if t.line != nil {
		heap.Remove(t.line, t.index)
	}
	if t.line = to; to != nil {
		heap.Push(to, t)
	}
}

func (l *line) Len() int           { return len(l.tracks) }
func (l *line) Less(i, j int) bool { return l.order != nil && l.order(l.tracks[i], l.tracks[j]) < 0 }

func (l *line) Swap(i, j int) {
	l.tracks[i], l.tracks[j] = l.tracks[j], l.tracks[i]
	l.tracks[i].index, l.tracks[j].index = i, j
}

func (l *line) Push(item any) {
	t := item.(*track)
	t.index, l.tracks = len(l.tracks), append(l.tracks, t)
}

func (l *line) Pop() any {
	last := len(l.tracks) - 1
	t := l.tracks[last]
	l.tracks[last], l.tracks = nil, l.tracks[:last]
	return t
}
