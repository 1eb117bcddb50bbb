package queue

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// A Feed is one sender's end of the queue. Every job taken from it must be given to Report or Release.
type Feed struct {
	ctx      context.Context
	outlet   *outlet
	reserve  *reserve // nil for any other sender
	isRelief bool
	kept     *Job                // taken from a channel while waiting
	inHand   []*Job              // taken and not given back, the oldest first
	oldest   atomic.Pointer[Job] // of those, for the watch for hangs
	settling sync.WaitGroup
}

// run keeps a sender going through panics, each of which costs the job in hand an attempt.
func (f *Feed) run() {
	defer f.Flush()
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
			job.MaybeSent = true // there is no telling how far it got
			f.Report(job, Outcome{Fault: &breaker.Fault{Cause: "mailq failed while sending it", Reply: fmt.Sprint("panic: ", cause)}})
		}
	}()
	f.outlet.Send(f.ctx, f)
	return true
}

func (f *Feed) putDown(job *Job) {
	job.staysDue(f.queue().Now())
	f.hold(slices.DeleteFunc(f.inHand, func(held *Job) bool { return held == job }))
}

func (f *Feed) hold(jobs []*Job) {
	if f.inHand = jobs; len(jobs) == 0 {
		f.oldest.Store(nil)
	} else {
		f.oldest.Store(jobs[0])
	}
}

func (f *Feed) queue() *EmailQueue { return f.outlet.dispatcher.queue }

// Next waits for a job, and first until the last one is on disk. It returns nil when the queue is stopping.
func (f *Feed) Next() *Job {
	for {
		f.Flush()
		if job := f.Ready(); job != nil || !f.await() {
			return job
		}
	}
}

func (f *Feed) await() bool {
	if f.reserve != nil {
		return f.reserve.await(f.outlet, f.outlet.dispatcher.stopping)
	}
	jobs, claimed := f.outlet.jobs, signal(nil)
	if f.isRelief {
		jobs, claimed = [Low + 1]chan *Job{}, f.outlet.wakeRelief
	}
	select {
	case f.kept = <-jobs[High]:
	case f.kept = <-jobs[Normal]:
	case f.kept = <-jobs[Low]:
	case <-claimed:
	case <-f.outlet.dispatcher.stopping:
		return false
	}
	return true
}

// Ready returns a job that can start now, or nil.
func (f *Feed) Ready() *Job {
	for job := f.take(); job != nil; job = f.take() {
		f.outlet.dispatcher.tracks.changed.raise() // there is room for another
		if f.MayStart(job) {
			f.hold(append(f.inHand, job))
			return job
		}
		f.Release(job)
	}
	return nil
}

func (f *Feed) take() (job *Job) {
	job, f.kept = f.kept, nil
	switch o := f.outlet; {
	case f.isRelief:
		job = o.nextForRelief()
	case f.reserve == nil:
		if o.endHang(); job == nil {
			job = o.next()
		}
		if job != nil {
			o.taken.Add(1)
		}
	case job == nil && f.reserve.onDuty(o):
		job = take(o.jobs[:High+1])
	}
	return job
}

// MayStart is false once the queue is stopping or paused, or the job should wait its turn anew.
func (f *Feed) MayStart(job *Job) bool {
	select {
	case <-f.outlet.dispatcher.stopping:
		return false
	default:
		q := f.queue()
		samePolicy := job.spacing == q.spacingOf(job.Track) && job.appDeleted == q.isOfDeletedApp(job.Track)
		return !q.holds(job.Track) && samePolicy && f.outlet.welcomes(job) && f.mayGo(job)
	}
}

// MayFinish is what to ask before the step that cannot be taken back: is the job still ours, and still in time?
// It waits until the last outcome is on disk, so that a crash can repeat only one job of each sender.
func (f *Feed) MayFinish(job *Job) bool {
	f.Flush()
	return f.ctx.Err() == nil && f.mayGo(job) // once the grace is over, that outcome may have been given up
}

func (f *Feed) mayGo(job *Job) bool { return f.queue().leases.Holds(job.JobRow) && f.inTime(job) }

func (f *Feed) inTime(job *Job) bool { return f.queue().Now().Before(f.queue().deadline(job.JobRow)) }

// Payload reads what was too large to come with the job.
func (f *Feed) Payload(job *Job) ([]byte, error) {
	if job.Payload != nil {
		return job.Payload, nil
	}
	return f.queue().store.Payload(f.ctx, job.ID)
}

// Flush waits until the jobs that were given back are on disk, however long that takes: it is the write that is
// repeated, never the send.
func (f *Feed) Flush() { f.settling.Wait() }

// Report starts to commit an outcome, so that the sender can prepare its next job meanwhile.
func (f *Feed) Report(job *Job, outcome Outcome) {
	f.putDown(job)
	job.Crashes, job.CrashesAlone = 0, 0
	f.settle(job, f.queue().conclude(job, f.outlet.Name, f.outlet.judge(job, outcome)))
}

// Release gives a job back untried. One that has expired ends here, or it would only be claimed again.
func (f *Feed) Release(job *Job) {
	f.putDown(job)
	if f.inTime(job) {
		f.settle(job, job.untouched())
	} else {
		f.settle(job, f.queue().conclude(job, f.outlet.Name, expired()))
	}
}

func (f *Feed) settle(job *Job, outcome store.Settlement) {
	f.settling.Go(func() {
		defer job.endIsolation()
		defer f.outlet.letGo(job)
		f.queue().settle(f.ctx, outcome)
	})
}
