package store

import (
	"sync/atomic"
	"time"
)

// A clock follows the database's, so that nodes agree on what is due and whose lease has ended.
type clock struct {
	wall    func() time.Time // SQLite's
	started time.Time
	origin  atomic.Int64 // what the clock showed at started, in microseconds

	wentBack chan struct{}
}

// clockSlack is how far a clock may go back unnoticed, which delays mail by as much.
const clockSlack = time.Second

func newClock(wall func() time.Time) *clock {
	if wall == nil {
		wall = time.Now
	}
	return &clock{wall: wall, started: time.Now(), wentBack: make(chan struct{}, 1)}
}

// set takes a reading that the database made at some time since asked, and moves the clock only as far as that
// demands. Else a slow answer would put it back: new mail would look scheduled, and new leases over to other nodes.
func (c *clock) set(databaseMicros int64, asked time.Time) {
	if databaseMicros != 0 {
		c.move(min(max(c.origin.Load(), c.originOf(databaseMicros, time.Now())), c.originOf(databaseMicros, asked)))
	}
}

func (c *clock) originOf(micros int64, at time.Time) int64 {
	return micros - at.Sub(c.started).Microseconds()
}

// move notices if the clock is now behind what the last reading and the time since then imply.
func (c *clock) move(origin int64) { c.expect(origin, c.origin.Swap(origin)) }

// expect signals ClockWentBack if a reading is well below what the clock has shown before.
func (c *clock) expect(micros, atLeast int64) {
	if micros < atLeast-clockSlack.Microseconds() {
		raise(c.wentBack)
	}
}

// Now is the time by the database's clock.
func (s *Store) Now() time.Time {
	if origin := s.clock.origin.Load(); s.Shared() && origin != 0 {
		return time.UnixMicro(origin + time.Since(s.clock.started).Microseconds())
	}
	now := s.clock.wall().UnixMicro()
	if !s.Shared() {
		s.clock.move(s.clock.originOf(now, time.Now()))
	}
	return time.UnixMicro(now)
}

// ClockWentBack signals that Rewind is needed.
func (s *Store) ClockWentBack() <-chan struct{} { return s.clock.wentBack }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
