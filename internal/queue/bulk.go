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
	return slices.ContainsFunc(entries, func(s Suppression) bool { return s.Origin == OriginBounce || stops(s, job, topic) }), err
}

// spareBulk keeps bulk mail from growing too old while it waits for its first try in a queue that moves, or in a
// paused job. A job may fill the queue with more than a slow relay or a low rate clears in MaxAge.
func (q *EmailQueue) spareBulk(ctx context.Context) {
	half := q.config.MaxAge / 2
	every(ctx, min(max(half/4, 100*time.Millisecond), 10*time.Minute), func() {
		backlog, err := q.store.Backlog(ctx, Mail)
		if err != nil || backlog.OldestDue.IsZero() || q.Now().Sub(backlog.OldestDue) < half {
			return
		}
		recent, err := q.Activity(ctx, max(min(half, 24*time.Hour)/2, time.Minute).Truncate(time.Minute), 2)
		if err == nil {
			moves := slices.ContainsFunc(recent, func(p Period) bool { return p.Sent > 0 })
			err = q.store.RestartBulkAges(ctx, q.Now().Add(-half), moves)
		}
		if err != nil && ctx.Err() == nil {
			q.log.Error("cannot keep waiting bulk mail from expiring", "error", err)
		}
	})
}
