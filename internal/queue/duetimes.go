package queue

import (
	"context"
	"maps"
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

// dueTimes holds, for each key, the earliest time at which the store may have work. It is what lets an idle
// queue sleep. Its reader takes an entry before asking the store, and notes the answer afterwards; since noting
// only ever makes a time earlier, nothing noted meanwhile is lost.
type dueTimes[K comparable] struct {
	changed signal
	mu      sync.Mutex
	times   map[K]time.Time
}

func newDueTimes[K comparable]() *dueTimes[K] {
	return &dueTimes[K]{changed: newSignal(), times: map[K]time.Time{}}
}

// note ignores the zero time.
func (a *dueTimes[K]) note(key K, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known, ok := a.times[key]; !at.IsZero() && (!ok || at.Before(known)) {
		a.times[key] = at
		a.changed.raise()
	}
}

func (a *dueTimes[K]) take(key K) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := a.times[key]
	delete(a.times, key)
	return at
}

func (a *dueTimes[K]) entries() map[K]time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.times)
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
