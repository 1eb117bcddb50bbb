package queue

import (
	"context"
	"errors"
	"slices"
)

// CancelWaiting is Cancel that also takes mail which may have reached somebody, for the recipients that still wait.
// It fails with ErrTooLate only while the message is being sent, and once it has ended.
func (q *EmailQueue) CancelWaiting(ctx context.Context, id ID) error {
	if err := q.Cancel(ctx, id); !errors.Is(err, ErrTooLate) {
		return err
	}
	_, err := q.amend(ctx, id, func() (bool, error) {
		claimed, err := q.store.ClaimThese([]ID{id})
		for _, row := range claimed {
			q.endWithoutWaiting(context.WithoutCancel(ctx), &Job{JobRow: row}) // the caller's leaving must not leave it claimed
		}
		return len(claimed) > 0, err
	})
	return err
}

// endWithoutWaiting lets the other recipients decide the message's status.
func (q *EmailQueue) endWithoutWaiting(ctx context.Context, job *Job) {
	h := job.history()
	for _, r := range h.waiting() {
		r.Status = Canceled
	}
	v := h.ending()
	if !slices.ContainsFunc(h.Recipients, func(r progress) bool { return r.Status == Sent || r.Status == Failed }) {
		v.action = cancel
	}
	q.settle(ctx, q.conclude(job, "", v))
}
