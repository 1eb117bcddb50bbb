package store

import (
	"sync/atomic"
	"time"
)

// A clock follows the database's, so that nodes agree on what is due and whose lease has ended.
type clock struct {
	wall    func() time.Time // SQLite's
	started time.Time
	origin  atomic.Int64 // the latest reading in microseconds, less the time since started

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

// set ignores an answer that took long, as when the process was frozen: it would put the clock back by as much,
// and new leases would look over to other nodes.
func (c *clock) set(databaseMicros int64, asked time.Time) {
	if now := time.Now(); databaseMicros != 0 && (now.Sub(asked) < time.Second || c.origin.Load() == 0) {
		c.read(databaseMicros)
	}
}

// read takes a reading of the clock, and notices if it is behind what the last one and the time since then imply.
func (c *clock) read(micros int64) {
	origin := micros - time.Since(c.started).Microseconds()
	c.expect(origin, c.origin.Swap(origin))
}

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
		s.clock.read(now)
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
