package store

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A group stops growing at either bound, so that no commit keeps the next one waiting for long.
const (
	maxGroup      = 256
	maxGroupBytes = 8 << 20
)

// A commit costs as much as ten messages, however few it holds. So once writes come closer together than busySpacing,
// a group waits for half of the callers, though never for longer than patience. The other half keep the cores busy
// during its commit. At any lower rate, nothing waits.
const (
	busySpacing = 250 * time.Microsecond
	patience    = 3 * time.Millisecond
	loadPeriod  = 20 * time.Millisecond // how often the rate and the callers are counted
)

// A writeQueue hands one writer its writes, in groups that share a commit.
type writeQueue struct {
	writes  chan *write
	callers atomic.Int64 // that wait for an answer now

	// The writer's alone.
	awaited     int // how many writes a group waits for
	periodBegan time.Time
	written     int // in this period
	mostCallers int // likewise
}

func newWriteQueue() *writeQueue { return &writeQueue{writes: make(chan *write, maxGroup)} }

func (q *writeQueue) gather(first *write) []*write {
	q.weighLoad()
	// Goroutines that are ready to run are mostly about to write. Letting them go first doubles a group.
	runtime.Gosched()
	group, bytes := []*write{first}, first.bytes
	var timeout <-chan time.Time
	for len(group) < maxGroup && bytes < maxGroupBytes && (len(q.writes) > 0 || len(group) < q.awaited) {
		if timeout == nil && len(q.writes) == 0 {
			timeout = time.After(patience)
		}
		select {
		case next := <-q.writes:
			group, bytes = append(group, next), bytes+next.bytes
		case <-timeout:
			q.awaited = len(group)
		}
	}
	q.written, q.mostCallers = q.written+len(group), max(q.mostCallers, int(q.callers.Load()))
	return group
}

func (q *writeQueue) weighLoad() {
	period := time.Since(q.periodBegan)
	if period < loadPeriod {
		return
	}
	if q.awaited = 0; time.Duration(q.written)*busySpacing > period {
		q.awaited = q.mostCallers / 2
	}
	q.periodBegan, q.written, q.mostCallers = time.Now(), 0, 0
}
