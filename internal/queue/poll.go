package queue

import (
	"context"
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
	q.pause.CompareAndSwap(was, new(poll.Pause)) // a change made meanwhile is newer than the poll
	if poll.Pause == store.Restored && *was != store.Restored {
		q.log.Warn("sending is paused: this database is a backup, so the mail that waits in it may have gone out already; POST /queue/resume sends it")
	}
	// Wake the dispatchers even if the poll found no mail, since a pause may have ended. A track that was emptied during
	// the pause still counts as due until a claim finds it empty, and until then a new job in it would wake nobody.
	for _, d := range q.mailDispatchers() {
		d.tracks.changed.raise()
	}
	if poll.FlushedAt.After(q.flushedAt) {
		q.flushedAt = poll.FlushedAt
		q.ProbeNow()
	}
	for _, head := range poll.Heads {
		if d := q.dispatcherOf(head.Track); d != nil && !head.BulkPaused {
			d.tracks.note(head.Track, head.DueAt)
			d.tracks.changed.raise()
		}
		// Where this runs each second, mail that is merely scheduled must not cost a commit each time.
		if !q.store.Shared() || head.DueAt.Before(q.Now()) {
			q.overdue.note(q.Now())
		}
	}
	return nil
}
