package queue

import (
	"context"
	"sync"
	"time"

	"mailq/internal/store"
)

// poll learns from the store what is due: at the start, after changes in bulk, and once a second where
// other nodes add work or die holding it.
func (q *EmailQueue) poll(ctx context.Context) {
	var tick <-chan time.Time
	if q.store.Shared() {
		tick = time.Tick(time.Second)
	}
	for q.persist(ctx, "read the queue", func() error { return q.pollOnce(ctx) }) {
		select {
		case <-q.repoll:
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (q *EmailQueue) pollOnce(ctx context.Context) error {
	was := q.pause.Load()
	poll, err := q.store.Poll(ctx)
	if err != nil {
		return err
	}
	q.pause.CompareAndSwap(was, int64(poll.Pause)) // a change made meanwhile is newer than the poll
	if poll.Pause == store.Restored && was != int64(store.Restored) {
		q.log.Warn("sending is paused: this database is a backup, so the mail that waits in it may have gone out already; POST /queue/resume sends it")
	}
	// A pause may have ended. A track that emptied during it has no head below, yet still counts as due, so its next
	// job would wake nobody.
	for _, o := range q.everyOutlet() {
		if o.Lane == Mail {
			o.lane.due.changed.raise()
		}
	}
	if poll.FlushedAt.After(q.flushedAt) {
		q.flushedAt = poll.FlushedAt
		q.ProbeNow()
	}
	for _, head := range poll.Heads {
		if lane := q.dispatcherOf(head.Track); lane != nil && !head.BulkPaused {
			lane.due.note(head.Track, head.DueAt)
			lane.due.changed.raise()
		}
		// Where this runs each second, mail that is merely scheduled must not cost a commit each time.
		if !q.store.Shared() || head.DueAt.Before(q.Now()) {
			q.overdue.note(q.Now())
		}
	}
	return nil
}

// deadline is when a job is too old to send.
func (q *EmailQueue) deadline(job *store.JobRow) time.Time {
	return earlier(job.FirstDueAt.Add(q.config.MaxAge), job.ExpiresAt)
}

func expired() verdict {
	return verdict{action: fail, reason: Expired, cause: "It could not be sent in time"}
}

// expire makes dead letters of jobs that are too old, whatever is paused.
func (q *EmailQueue) expire(ctx, settling context.Context) {
	for ctx.Err() == nil {
		now := q.Now()
		if due, next := q.overdue.take(now); !due {
			q.overdue.changed.wait(ctx, now, next)
			continue
		}
		q.persist(ctx, "look for expired jobs", func() error {
			claim, err := q.store.ClaimOverdue(q.config.MaxAge)
			if err == nil {
				q.overdue.note(claim.Next)
				q.failAll(settling, claim.Jobs, expired())
			}
			return err
		})
	}
}

// sweep applies retention often enough that nothing stays much longer than it should, and sooner for lack of space.
func (q *EmailQueue) sweep(ctx context.Context) {
	var tending sync.WaitGroup
	defer tending.Wait()
	tending.Go(func() { q.tendSpace(ctx) })
	tending.Go(func() { q.spareBulk(ctx) })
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
