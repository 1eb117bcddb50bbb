package queue

import (
	"context"
	"sync"
	"time"
)

// A signal wakes one goroutine. Raising it twice is the same as once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when the signal is raised, ctx ends, or the time comes, unless that is zero.
func (s signal) wait(ctx context.Context, now, until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(until.Sub(now))
	}
	select {
	case <-s:
	case <-alarm:
	case <-ctx.Done():
	}
}

// A dueTime is the earliest time at which the store may have some kind of work. It is what lets an idle queue sleep.
// Its reader clears it before asking the store, and notes the answer afterwards; since noting only ever makes the time
// earlier, nothing noted meanwhile is lost.
type dueTime struct {
	changed signal
	mu      sync.Mutex
	at      time.Time
}

// note ignores the zero time.
func (d *dueTime) note(at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if first := earlier(d.at, at); !first.Equal(d.at) {
		d.at = first
		d.changed.raise()
	}
}

// take clears the time if it has come. Else it returns the time, which is zero for never.
func (d *dueTime) take(now time.Time) (due bool, next time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if due = !d.at.IsZero() && !d.at.After(now); due {
		d.at = time.Time{}
	}
	return due, d.at
}

// run calls work each time that the time comes, until ctx ends. work must note the next time.
func (d *dueTime) run(ctx context.Context, clock func() time.Time, work func()) {
	for ctx.Err() == nil {
		now := clock()
		if due, next := d.take(now); due {
			work()
		} else {
			d.changed.wait(ctx, now, next)
		}
	}
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
