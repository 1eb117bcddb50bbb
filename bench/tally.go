//go:build linux

package main

import (
	"context"
	"sync"
	"time"
)

// stallLimit is how long the sink may see nothing new before what is missing counts as lost.
const stallLimit = 45 * time.Second

// A tally matches the recipients that a server accepted with those that reached the sink.
type tally struct {
	mu      sync.Mutex
	serials []fate
	totals  totals
}

type fate struct {
	accepted, arrived bool
	place             int32 // in the order of arrival
}

type totals struct {
	accepted   int
	arrived    int       // first copies
	missing    int       // accepted, and not arrived so far
	duplicated int       // further copies
	unanswered int       // copies that got a hang-up in place of their 250
	strays     int       // copies for addresses that nobody was given
	last       time.Time // when the latest first copy arrived
}

// reserve hands out n unused serial numbers and returns the first.
func (t *tally) reserve(n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serials = append(t.serials, make([]fate, n)...)
	return len(t.serials) - n
}

// accept notes that the server has accepted n serials. Their mail may have reached the sink already.
func (t *tally) accept(first, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.accepted += n
	for serial := first; serial < first+n; serial++ {
		t.serials[serial].accepted = true
		if !t.serials[serial].arrived {
			t.totals.missing++
		}
	}
}

func (t *tally) arrive(serials []int, answered bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if !answered {
		t.totals.unanswered += len(serials)
	}
	for _, serial := range serials {
		switch {
		case serial < 0 || serial >= len(t.serials):
			t.totals.strays++
		case t.serials[serial].arrived:
			t.totals.duplicated++
		default:
			t.serials[serial].arrived, t.serials[serial].place = true, int32(t.totals.arrived)
			t.totals.arrived++
			t.totals.last = now
			if t.serials[serial].accepted {
				t.totals.missing--
			}
		}
	}
}

// earliest returns the serials of the first n arrivals.
func (t *tally) earliest(n int) (serials []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for serial, f := range t.serials {
		if f.arrived && int(f.place) < n {
			serials = append(serials, serial)
		}
	}
	return serials
}

func (t *tally) read() totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

// await returns the totals once no more than left recipients are missing, or deliveries have stalled.
func (t *tally) await(ctx context.Context, left int) (totals, error) {
	began := time.Now()
	var now totals
	err := poll(ctx, 10*time.Millisecond, func() (bool, error) {
		now = t.read()
		return now.missing <= left || min(time.Since(began), time.Since(now.last)) > stallLimit, nil
	})
	return now, err
}
