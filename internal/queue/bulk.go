package queue

import (
	"context"
	"slices"
	"time"

	"mailq/internal/store"
)

// CancelBulk stops a bulk job, and cancels its mail that no sender has begun to send.
func (q *EmailQueue) CancelBulk(ctx context.Context, id ID) error {
	ctx = context.WithoutCancel(ctx)
	defer q.roomMade.raise()
	if err := q.store.StopBulk(id); err != nil {
		return err
	}
	q.recallMail(ctx)
	return q.store.CancelBulk(ctx, id)
}

// SuppressesBulk reports whether an app's bulk mail to an address would be suppressed, if it went now.
func (q *EmailQueue) SuppressesBulk(ctx context.Context, app, address, topic string) (bool, error) {
	entries, err := q.store.SuppressionsFor(ctx, app, address)
	job := &Job{JobRow: &store.JobRow{Track: store.Track{Lane: Mail, Owner: app, Priority: Low}}}
	return slices.ContainsFunc(entries, func(s Suppression) bool { return s.Origin == OriginBounce || stopsMail(s, job, topic) }), err
}

// PauseBulk holds a bulk job and its mail on every node, apart from what senders have in hand.
func (q *EmailQueue) PauseBulk(ctx context.Context, id ID) error {
	if err := q.store.PauseBulk(id); err != nil {
		return err
	}
	q.recallMail(ctx)
	return nil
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
