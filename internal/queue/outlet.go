package queue

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/store"
)

// An Outlet is one place where a lane's jobs can go, with sender goroutines of its own.
type Outlet struct {
	Lane    Lane
	Name    string
	Senders int
	// Send is a sender's loop. It takes jobs from the feed and reports on each, until the feed ends.
	// ctx ends when a shutdown can wait no longer.
	Send func(ctx context.Context, feed *Feed)

	Domains      []string      // the only sender domains that it serves, if any
	PerRecipient time.Duration // its rate limit, if any
	Relay        *relay.Relay  // whose health it shares, if any
}

// jobsAhead is how many jobs of one priority may wait in a channel for each sender.
const jobsAhead = 3

// outlet is an Outlet at work.
type outlet struct {
	Outlet
	lane *dispatcher
	// A channel for each priority, so that urgent mail passes what was claimed before it.
	jobs       [mail.Low + 1]chan *Job
	held       atomic.Int64 // jobs in the channels and with senders
	rateAllows time.Time    // the dispatcher's alone
}

func (d *dispatcher) add(config Outlet) {
	o := &outlet{Outlet: config, lane: d}
	depth := jobsAhead * o.Senders
	if o.PerRecipient > 0 {
		// Jobs that pile up here would leave in a burst, so a rate allows only a tenth of a second's worth.
		depth = min(depth, max(int(100*time.Millisecond/o.PerRecipient), 1))
	}
	for priority := range o.jobs {
		o.jobs[priority] = make(chan *Job, depth)
	}
	d.outlets = append(d.outlets, o)
}

func (o *outlet) serves(domain string) bool {
	return len(o.Domains) == 0 || slices.Contains(o.Domains, domain)
}

func (o *outlet) state() relay.State {
	if o.Relay == nil {
		return relay.Up
	}
	return o.Relay.Status().State
}

// room is how many more jobs of a priority could go soon.
func (o *outlet) room(priority int) int {
	if o.state() != relay.Up {
		return 1 - int(o.held.Load())
	}
	room := cap(o.jobs[priority])
	for _, ahead := range o.jobs[:priority+1] {
		room -= len(ahead)
	}
	if 2*room < cap(o.jobs[priority]) {
		return 0 // one large claim costs far less than several small ones
	}
	return room
}

func (o *outlet) rate() store.Rate {
	return store.Rate{Name: o.Name, PerRecipient: o.PerRecipient, Recipients: func(job *store.Job) int { return max(len(job.Recipients), 1) }}
}

// take returns the most urgent job in the channels, if any.
func (o *outlet) take() *Job {
	for _, jobs := range o.jobs {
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
	var outcomes []store.Outcome
	for job := o.take(); job != nil; job = o.take() {
		outcomes = append(outcomes, job.untouched())
		defer o.letGo(job)
	}
	o.lane.queue.settle(ctx, outcomes...)
}

func (o *outlet) letGo(job *Job) {
	o.lane.queue.leases.forget(job)
	if o.held.Add(-1) == 0 {
		o.lane.due.changed.raise()
	}
}
