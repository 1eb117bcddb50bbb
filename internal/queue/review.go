package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// reviewsTogether is the wait between two rounds of reviews, so that many share one commit.
const reviewsTogether = 50 * time.Millisecond

func (o *outlet) breakerChanged() {
	o.wakeReviews.raise()
	o.wakeDialer.raise()
	o.dispatcher.tracks.changed.raise()
}

// watchBreaker does what the breaker asks for as time passes, and logs its pauses.
func (o *outlet) watchBreaker(ctx, settling context.Context) {
	logged := map[breaker.Group]breaker.Pause{}
	for ctx.Err() == nil {
		reviews, next := o.breaker.Advance(time.Now())
		o.dispatcher.tracks.changed.raise() // a pause may have begun
		logged = o.logPauses(logged)
		if len(reviews) > 0 {
			o.review(settling, reviews)
			signal(nil).wait(ctx, time.Now(), time.Now().Add(reviewsTogether))
			continue
		}
		o.wakeReviews.wait(ctx, time.Now(), next)
	}
}

// review looks again at jobs that are backing off, now that the breaker has more evidence. It skips a job that a sender
// holds, since that send will be judged anyway.
func (o *outlet) review(ctx context.Context, reviews []breaker.Review) {
	q, excused := o.dispatcher.queue, map[ID]bool{}
	for _, r := range reviews {
		excused[ID(r.Job)] = excused[ID(r.Job)] || r.Excused
	}
	var claimed []*store.JobRow
	q.persist(ctx, "review refused jobs", func() (err error) {
		claimed, err = q.store.ClaimThese(slices.Sorted(maps.Keys(excused)))
		return err
	})
	settlements := make([]store.Settlement, len(claimed))
	for i, job := range claimed {
		settlements[i] = o.reconsider(&Job{JobRow: job}, excused[job.ID])
	}
	q.settle(ctx, settlements...)
}

// reconsider applies the breaker's ruling on each refused recipient. An excused job gets its attempts back, and is due
// at once.
func (o *outlet) reconsider(job *Job, excused bool) store.Settlement {
	q, h := o.dispatcher.queue, job.history()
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
