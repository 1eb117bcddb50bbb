package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Cancel makes sure that nobody gets a message, or fails with ErrTooLate.
func (q *EmailQueue) Cancel(ctx context.Context, id ID) error {
	defer q.roomMade.raise()
	status, err := q.amend(ctx, id, func() (bool, error) {
		canceled, err := q.store.Cancel(ctx, Filter{IDs: []ID{id}})
		return canceled == 1, err
	})
	if status == Canceled {
		return nil
	}
	return err
}

// CancelAll stops an app's bulk jobs, cancels all its mail that no sender has taken, and returns how much mail that was.
func (q *EmailQueue) CancelAll(ctx context.Context, app string) (int, error) {
	ctx = context.WithoutCancel(ctx) // a million jobs outlast many a caller's patience
	defer q.roomMade.raise()
	defer q.holdApp(app)()
	q.recallMail(ctx)
	return q.store.CancelAll(ctx, app)
}

// Reschedule moves a message that could still be canceled to another time.
func (q *EmailQueue) Reschedule(ctx context.Context, id ID, at time.Time) error {
	defer q.repoll.raise()
	_, err := q.amend(ctx, id, func() (bool, error) { return q.store.Reschedule(id, at) })
	return err
}

// amend makes a change that the store refuses for a claimed job. If the job only waits in a channel, amend takes it
// back and tries again. Otherwise it returns ErrTooLate, and the message's status.
func (q *EmailQueue) amend(ctx context.Context, id ID, change func() (bool, error)) (Status, error) {
	if changed, err := change(); changed || err != nil {
		return "", err
	}
	record, err := q.Get(ctx, id)
	if d := q.dispatcherOf(record.track()); d != nil && !record.Status.Final() {
		// It may only be waiting for a sender.
		if changed, err := d.withEmptyChannels(ctx, change); changed || err != nil {
			return "", err
		}
		record, err = q.Get(ctx, id)
	}
	switch {
	case err != nil:
		return "", err
	case record.Status.Final():
		return record.Status, fmt.Errorf("%w: the email's status is already %q", ErrTooLate, record.Status)
	default:
		return record.Status, fmt.Errorf("%w: the email is being sent, or may have reached a recipient", ErrTooLate)
	}
}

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

// endWithoutWaiting cancels the recipients that still wait. The others decide the message's status.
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
