package queue

import "time"

// A reserve is the sender that keeps high jobs going while other mail hangs on every connection.
type reserve struct {
	stuckAt int64 // outlet.taken when the other senders were last found stuck
}

// onDuty reports whether the reserve may take jobs: the other senders have taken none since they were found stuck.
func (r *reserve) onDuty(o *outlet) bool { return o.ReserveAfter == 0 || o.taken.Load() == r.stuckAt }

// await returns when a high job may be the reserve's to take, or false when stop is closed.
func (r *reserve) await(o *outlet, stop <-chan struct{}) bool {
	taken, claimed, patience := o.taken.Load(), o.wakeReserve, (<-chan time.Time)(nil)
	if len(o.jobs[High]) > 0 && !r.onDuty(o) {
		claimed, patience = nil, time.After(o.ReserveAfter)
	}
	select {
	case <-claimed:
	case <-patience:
		r.stuckAt = taken
	case <-stop:
		return false
	}
	return true
}

// stuckAfter is how long the senders may take no job before the reserve is given high ones out of turn.
const stuckAfter = time.Second

// untilStuck is how long it is until the ordinary senders count as stuck, if they take no job meanwhile.
func (o *outlet) untilStuck() time.Duration {
	if taken := o.taken.Load(); taken != o.takenSeen || o.takenAt.IsZero() {
		o.takenSeen, o.takenAt = taken, time.Now()
	}
	return stuckAfter - time.Since(o.takenAt)
}
