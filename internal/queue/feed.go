package queue

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/store"
)

// A Feed is one sender's end of the queue. Every job taken from it must be given to Report, Release or Keep.
type Feed struct {
	ctx    context.Context
	outlet *outlet
	kept   *Job
	inHand []*Job // taken and not given back, the oldest first
}

// run keeps a sender going through panics, each of which costs the job in hand an attempt.
func (f *Feed) run() {
	for !f.sendToTheEnd() {
		select {
		case <-time.After(100 * time.Millisecond): // it may panic with no job, too
		case <-f.ctx.Done():
			return
		}
	}
}

func (f *Feed) sendToTheEnd() (ended bool) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		// The cause may quote the message, so it goes into the history and not the log.
		f.queue().log.Error("a sender panicked", "lane", f.outlet.Lane, "stack", string(debug.Stack()))
		for i, job := range slices.Clone(f.inHand) {
			if i > 0 {
				f.Release(job)
				continue
			}
			job.Exposed = true // there is no telling how far it got
			f.Report(job, Outcome{Verdict: Retry, Cause: "mailq failed while sending it", Reply: fmt.Sprint("panic: ", cause)})
		}
	}()
	f.outlet.Send(f.ctx, f)
	return true
}

func (f *Feed) putDown(job *Job) {
	f.inHand = slices.DeleteFunc(f.inHand, func(held *Job) bool { return held == job })
}

func (f *Feed) queue() *EmailQueue { return f.outlet.lane.queue }

// Next waits for a job. It returns nil when the queue is stopping.
func (f *Feed) Next() *Job {
	for {
		if job := f.Ready(); job != nil {
			return job
		}
		select {
		case f.kept = <-f.outlet.jobs[mail.High]:
		case f.kept = <-f.outlet.jobs[mail.Normal]:
		case f.kept = <-f.outlet.jobs[mail.Low]:
		case <-f.queue().stopping:
			return nil
		}
	}
}

// Ready returns a job that can start now, or nil.
func (f *Feed) Ready() *Job {
	for {
		job := f.kept
		if f.kept = nil; job == nil {
			job = f.outlet.take()
		}
		if job == nil {
			return nil
		}
		f.outlet.lane.due.changed.raise() // there is room for another
		if f.MayStart(job) {
			f.inHand = append(f.inHand, job)
			return job
		}
		f.Release(job)
	}
}

// Stopping is closed when the queue stops, for a sender that waits for something other than a job.
func (f *Feed) Stopping() <-chan struct{} { return f.queue().stopping }

// Keep makes a job the one that this sender gets next.
func (f *Feed) Keep(job *Job) {
	f.putDown(job)
	f.kept = job
}

// MayStart is false once the queue is stopping or paused, or the outlet is.
func (f *Feed) MayStart(job *Job) bool {
	select {
	case <-f.queue().stopping:
		return false
	default:
		return !f.queue().holds(job.Lane) && f.outlet.state() != relay.Paused && f.MayFinish(job)
	}
}

// MayFinish is what to ask before the step that cannot be taken back: is the job still ours, and still in time?
func (f *Feed) MayFinish(job *Job) bool {
	return f.queue().leases.holds(job) && f.inTime(job)
}

func (f *Feed) inTime(job *Job) bool { return f.queue().Now().Before(f.queue().deadline(job.Job)) }

// Payload reads what was too large to come with the job.
func (f *Feed) Payload(job *Job) ([]byte, error) {
	if job.Size <= store.MaxInline {
		return job.Payload, nil
	}
	return f.queue().store.Payload(f.ctx, job.ID)
}

// Report returns once the outcome is on disk, however long that takes: it is the write that is repeated, never the send.
func (f *Feed) Report(job *Job, outcome Outcome) {
	f.putDown(job)
	defer f.outlet.letGo(job)
	f.queue().settle(f.ctx, f.queue().conclude(job, f.outlet.Name, outcome))
}

// Release gives a job back untried. One that has expired ends here, or it would only be claimed again.
func (f *Feed) Release(job *Job) {
	if !f.inTime(job) {
		f.Report(job, expired())
		return
	}
	f.putDown(job)
	defer f.outlet.letGo(job)
	f.queue().settle(f.ctx, job.untouched())
}

// hasAlternative reports whether another outlet could take a job right now.
func (f *Feed) hasAlternative(job *Job) bool {
	return slices.ContainsFunc(f.outlet.lane.outlets, func(o *outlet) bool {
		return o != f.outlet && o.serves(job.Route) && o.state().Usable()
	})
}
