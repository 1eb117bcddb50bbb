package queue

import (
	"context"
	"sync"
	"time"
)

// sweep applies retention often enough that nothing stays much longer than it should, and sooner for lack of space.
func (q *EmailQueue) sweep(ctx context.Context) {
	var tending sync.WaitGroup
	defer tending.Wait()
	tending.Go(func() { q.tendSpace(ctx) })
	tending.Go(func() { q.keepBulkFromExpiring(ctx) })
	keep := q.config.Keep
	shortest := min(keep.Bodies, keep.History)
	if keep.Dead > 0 {
		shortest = min(shortest, keep.Dead)
	}
	every(ctx, min(max(shortest/4, time.Second), 5*time.Minute), func() {
		if q.store.Shared() {
			q.noticesDue.note(q.Now()) // another node may have died with some
		}
		if err := q.store.Sweep(ctx, keep); err != nil && ctx.Err() == nil {
			q.log.Error("cannot delete old messages", "error", err)
		}
	})
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for tick := time.Tick(interval); ; {
		select {
		case <-tick:
			do()
		case <-ctx.Done():
			return
		}
	}
}

// followClock keeps due mail due when the clock goes back.
func (q *EmailQueue) followClock(ctx context.Context) {
	for {
		select {
		case <-q.store.ClockWentBack():
		case <-ctx.Done():
			return
		}
		q.persist(ctx, "follow the clock", func() error {
			mended, err := q.store.Rewind(ctx)
			q.log.Warn("the clock has gone back", "jobs_made_due_again", mended)
			return err
		})
		q.repoll.raise()
	}
}
