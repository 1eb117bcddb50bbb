package queue

import (
	"context"
	"slices"
	"time"

	"mailq/internal/store"
)

// deadline is when a job is too old to send.
func (q *EmailQueue) deadline(job *store.JobRow) time.Time {
	return earlier(job.FirstDueAt.Add(q.config.MaxAge), job.ExpiresAt)
}

func expired() verdict {
	return verdict{action: fail, reason: Expired, cause: "It could not be sent in time"}
}

// expire makes dead letters of jobs that are too old, whatever is paused.
func (q *EmailQueue) expire(ctx, settling context.Context) {
	q.overdue.run(ctx, q.Now, func() {
		q.persist(ctx, "look for expired jobs", func() error {
			claim, err := q.store.ClaimOverdue(q.config.MaxAge)
			if err == nil {
				q.overdue.note(claim.Next)
				q.failAll(settling, claim.Jobs, expired())
			}
			return err
		})
	})
}

// keepBulkFromExpiring restarts the age of bulk mail that has not been tried yet, if other mail is going out or its
// bulk job is paused. A bulk job may queue more than a slow relay or a low rate can send within MaxAge.
func (q *EmailQueue) keepBulkFromExpiring(ctx context.Context) {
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
