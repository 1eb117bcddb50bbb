package queue

import (
	"context"

	"mailq/internal/store"
)

// jobsAhead is how many jobs of one priority may wait in a channel for each sender.
const jobsAhead = 3

// room is how many more jobs of an app and priority may be claimed now. Jobs in more urgent channels count against it,
// since they will go first.
func (o *outlet) room(priority int, app string) int {
	ahead := o.jobs[:priority+1]
	if priority == Normal && o.lastPut[High] != app {
		ahead = ahead[Normal:] // another app's high jobs do not go first: see next
	}
	room := cap(o.jobs[priority])
	for _, jobs := range ahead {
		room -= len(jobs)
	}
	if 2*room < cap(o.jobs[priority]) {
		return 0 // one large claim costs far less than several small ones
	}
	return room
}

// put never blocks, since a claim is for no more than there is room for.
func (o *outlet) put(channel int, job *Job) {
	high, normal := len(o.jobs[High]), len(o.jobs[Normal])
	if channel != Low && (high > 0 && o.lastPut[High] != job.Owner || normal > 0 && o.lastPut[Normal] != job.Owner) {
		o.mixedUntil.Store(o.taken.Load() + 2*int64(high+normal+1))
	}
	o.lastPut[channel] = job.Owner
	o.jobs[channel] <- job
}

// next returns the most urgent job, if any. But priority holds only within an app, so while the channels hold
// several apps' jobs, high and normal ones alternate.
func (o *outlet) next() (job *Job) {
	if o.highWentLast.Load() && o.taken.Load() < o.mixedUntil.Load() {
		job = take(o.jobs[Normal:Low])
	}
	if job == nil {
		job = take(o.jobs[:])
	}
	o.highWentLast.Store(job != nil && job.Priority == High)
	return job
}

// take returns the most urgent job in some channels, if any.
func take(channels []chan *Job) *Job {
	for _, jobs := range channels {
		select {
		case job := <-jobs:
			return job
		default:
		}
	}
	return nil
}

// recall gives back every job that no sender has taken.
func (o *outlet) recall(ctx context.Context) {
	var settlements []store.Settlement
	for job := take(o.jobs[:]); job != nil; job = take(o.jobs[:]) {
		job.staysDue(o.dispatcher.queue.Now())
		settlements = append(settlements, job.untouched())
		defer o.letGo(job)
	}
	o.dispatcher.queue.settle(ctx, settlements...)
}

// letGo is called once for each claimed job, when this node has finished with it.
func (o *outlet) letGo(job *Job) {
	o.dispatcher.queue.leases.Forget(job.JobRow)
	if o.held.Add(-1) == 0 {
		o.dispatcher.tracks.changed.raise()
	}
}
