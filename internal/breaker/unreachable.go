package breaker

import "time"

func (b *Breaker) goDown(now time.Time, f *Fault) {
	if b.down == nil {
		b.down = b.newPause(now, now, f)
	}
	b.down.Fault = f
}

// Dialed records a probe that only opened a connection. The fault is nil if that worked.
func (b *Breaker) Dialed(now time.Time, f *Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f == nil {
		b.down, b.reached = nil, true
		return
	}
	if b.down != nil {
		b.backOff(now, b.down)
	}
	b.goDown(now, f)
}

// NextDial is when to probe an outlet that cannot be reached. It is zero for any other.
func (b *Breaker) NextDial() (at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down != nil {
		at = b.down.NextProbe
	}
	return at
}
