package queue

import (
	"context"
	"time"
)

// DeadLetters is List for the messages that failed. They come from the store, so they outlive a restart.
func (q *EmailQueue) DeadLetters(ctx context.Context, f Filter, limit int) (letters []Record, more bool, err error) {
	f.Status, f.Exactly = Failed, false
	return q.List(ctx, f, limit)
}

// Problems groups the dead letters of a lane by cause, the largest group first. Only those that died after
// since and not after until count; a zero time is no bound.
func (q *EmailQueue) Problems(ctx context.Context, lane Lane, since, until time.Time) ([]Problem, error) {
	return q.store.Problems(ctx, lane, since, until)
}

// Causes groups the matching dead letters, the largest group first. One that has several causes counts under each.
func (q *EmailQueue) Causes(ctx context.Context, f Filter) ([]Problem, error) {
	return q.store.Causes(ctx, f)
}

// CountDead says what a retry or a deletion would touch.
func (q *EmailQueue) CountDead(ctx context.Context, f Filter) (DeadCount, error) {
	return q.store.CountDead(ctx, f)
}

// RetryDead sends dead letters again, to the recipients that failed, with attempts and age afresh. Unless the
// filter names ids, it skips mail that is past its own expires_in, and bounces unless it names that reason.
func (q *EmailQueue) RetryDead(ctx context.Context, f Filter) (retried, skipped int, err error) {
	defer q.repoll.raise()
	return q.store.Requeue(ctx, f, reopenBounced)
}

// DeleteDead deletes dead letters.
func (q *EmailQueue) DeleteDead(ctx context.Context, f Filter) (int, error) {
	return q.store.DeleteDead(ctx, f)
}
