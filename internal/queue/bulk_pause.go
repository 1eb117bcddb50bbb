package queue

import (
	"context"
	"time"

	"mailq/internal/store"
)

// PauseBulk holds a bulk job and its mail on every node, apart from what senders have in hand.
func (q *EmailQueue) PauseBulk(ctx context.Context, id ID) error {
	if err := q.store.PauseBulk(id); err != nil {
		return err
	}
	q.recallMail(ctx)
	return nil
}

// recallMail gives back the mail that this node has claimed and no sender has taken, so that claims judge it again.
func (q *EmailQueue) recallMail(ctx context.Context) {
	for _, o := range q.everyOutlet() {
		if o.Lane == Mail {
			_, _ = o.lane.withEmptyChannels(ctx, func() (bool, error) { return true, nil }) // only ctx could fail it
		}
	}
}

// ResumeBulk lets a paused job's mail go.
func (q *EmailQueue) ResumeBulk(id ID) error {
	defer q.repoll.raise()
	return q.store.ResumeBulk(id)
}

// PausedByBounces returns the bulk jobs that have paused themselves after a time, and when the last of them did.
func (q *EmailQueue) PausedByBounces(ctx context.Context, after time.Time) ([]store.BulkJob, time.Time, error) {
	return q.store.PausedByBounces(ctx, after)
}
