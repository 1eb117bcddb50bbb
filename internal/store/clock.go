package store

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A clock follows the database's, so that nodes agree on what is due and whose lease has ended.
type clock struct {
	started time.Time
	origin  atomic.Int64 // the database's time, in microseconds, when we started; 0 if its clock is ours
}

// set ignores an answer that took long, as when the process was frozen: it would put the clock back by as much,
// and new leases would look over to other nodes.
func (c *clock) set(databaseMicros int64, asked time.Time) {
	if now := time.Now(); databaseMicros != 0 && (now.Sub(asked) < time.Second || c.origin.Load() == 0) {
		c.origin.Store(databaseMicros - now.Sub(c.started).Microseconds())
	}
}

// Now is the time by the database's clock.
func (s *Store) Now() time.Time {
	if origin := s.clock.origin.Load(); origin != 0 {
		return time.UnixMicro(origin + time.Since(s.clock.started).Microseconds())
	}
	return time.UnixMicro(time.Now().UnixMicro())
}

// micros is a time as a column holds it.
func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// A timeColumn scans what micros wrote. NULL is no time, too.
type timeColumn time.Time

func asTime(t *time.Time) *timeColumn { return (*timeColumn)(t) }

func (t *timeColumn) Scan(value any) error {
	n, ok := value.(int64)
	switch {
	case n != 0:
		*t = timeColumn(time.UnixMicro(n))
	case ok || value == nil:
		*t = timeColumn{}
	default:
		return fmt.Errorf("a time column holds a %T", value)
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
