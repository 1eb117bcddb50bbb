package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// reviewsTogether lets reviews gather, so that a run of them shares its commits.
const reviewsTogether = 50 * time.Millisecond

func (o *outlet) breakerChanged() {
	o.wakeReviews.raise()
	o.wakeDialer.raise()
	o.lane.due.changed.raise()
}

// watchBreaker does what the breaker asks for as time passes, and logs its pauses.
func (o *outlet) watchBreaker(ctx, settling context.Context) {
	logged := map[breaker.Group]breaker.Pause{}
	for ctx.Err() == nil {
		reviews, next := o.breaker.Advance(time.Now())
		o.lane.due.changed.raise() // a pause may have begun
		logged = o.logPauses(logged)
		if len(reviews) > 0 {
			o.review(settling, reviews)
			signal(nil).wait(ctx, time.Now(), time.Now().Add(reviewsTogether))
			continue
		}
		o.wakeReviews.wait(ctx, time.Now(), next)
	}
}

// review looks again at jobs that are backing off. One that a sender holds is left to that sender's outcome.
func (o *outlet) review(ctx context.Context, reviews []breaker.Review) {
	q, excused := o.lane.queue, map[ID]bool{}
	for _, r := range reviews {
		excused[ID(r.Job)] = excused[ID(r.Job)] || r.Excused
	}
	var claimed []*store.JobRow
	q.persist(ctx, "review refused jobs", func() (err error) {
		claimed, err = q.store.ClaimThese(slices.Sorted(maps.Keys(excused)))
		return err
	})
	outcomes := make([]store.Settlement, len(claimed))
	for i, job := range claimed {
		outcomes[i] = o.reconsider(&Job{JobRow: job}, excused[job.ID])
	}
	q.settle(ctx, outcomes...)
}

func (o *outlet) reconsider(job *Job, excused bool) store.Settlement {
	q, h := o.lane.queue, job.history()
	suspects := h.those(func(r *progress) bool { return !r.Status.Final() && r.Streak.Tries > 0 })
	if len(suspects) == 0 || job.FirstDueAt.After(q.Now()) {
		return job.untouched()
	}
	again := excused
	if excused {
		h.excuse(suspects...)
	}
	for _, r := range suspects {
		switch o.breaker.Reconsider(time.Now(), job.Stream(), r.Address, &r.Streak) {
		case breaker.Final:
			r.Status = Failed
		case breaker.Again:
			again = true
		}
	}
	if len(h.waiting()) == 0 {
		return q.conclude(job, o.Name, h.ending())
	}
	if again {
		job.DueAt = earlier(job.DueAt, q.Now())
	}
	return q.conclude(job, o.Name, verdict{action: goOn})
}

// dial gives up when ctx ends, but a connection that it has opened lasts as long as sending does.
func (o *outlet) dial(ctx, sending context.Context) {
	connection, cut := context.WithCancel(sending)
	stopWatching := context.AfterFunc(ctx, cut)
	fault := o.Dial(connection)
	if fault != nil {
		cut()
	}
	if stopWatching() {
		o.breaker.Dialed(time.Now(), fault)
		o.breakerChanged()
	}
}

// redial probes an outlet that cannot be reached, which risks no message.
func (o *outlet) redial(ctx, sending context.Context) {
	for ctx.Err() == nil {
		if now, at := time.Now(), o.breaker.NextDial(); at.IsZero() || at.After(now) {
			o.wakeDialer.wait(ctx, now, at)
		} else {
			o.dial(ctx, sending)
		}
	}
}

// ProbeNow cuts this node's pauses short.
func (q *EmailQueue) ProbeNow() {
	for _, o := range q.everyOutlet() {
		o.breaker.ProbeNow(time.Now())
		o.breakerChanged()
	}
}

// logPauses leaves out the recipient and the reply, which often quotes one.
func (o *outlet) logPauses(logged map[breaker.Group]breaker.Pause) map[breaker.Group]breaker.Pause {
	log, current := o.lane.queue.log, map[breaker.Group]breaker.Pause{}
	for _, p := range o.breaker.Status(time.Now()).All() {
		current[p.Group] = p
		if _, known := logged[p.Group]; !known {
			reply := p.Fault.Code
			if p.Fault.Blame == breaker.Down { // no recipient had been named yet
				reply = p.Fault.Reply
			}
			log.Warn("paused", "via", o.Name, "holds", o.describe(p), "cause", p.Fault.Cause, "reply", reply, "advice", p.Fault.Advice)
		}
	}
	for group, p := range logged {
		if _, lasts := current[group]; !lasts && o.breaker.Hold(group, false) == nil {
			log.Info("no longer paused", "via", o.Name, "held", o.describe(p))
		}
	}
	return current
}

func (o *outlet) describe(p breaker.Pause) string {
	if o.Lane != Mail {
		p.Stream.Domain = "" // which there names a route, and no sender
	}
	return Describe(p)
}

// Describe says what a pause holds, without naming a recipient.
func Describe(p breaker.Pause) string {
	level, s := p.Group.Level(), p.Stream
	if level == breaker.WholeOutlet || s.Domain == "" {
		return "everything"
	}
	text := [...]string{High: "high", Normal: "normal", Low: "low"}[s.Priority] + "-priority mail"
	if s.Bulk != 0 {
		text = "the mail of bulk job " + ID(s.Bulk).String()
	} else if s.App != "" {
		text += " of the app " + s.App
	}
	return text + " from " + s.Domain + map[breaker.Level]string{breaker.OneDomain: " to one domain", breaker.OneAddress: " to one address"}[level]
}
