package outbox

import (
	"context"

	"mailq/internal/apps"
	"mailq/internal/queue"
)

// narrowed runs a query or an action on what the caller sees of a filter.
func narrowed[T any](ctx context.Context, caller apps.Caller, f queue.Filter, run func(context.Context, queue.Filter) (T, error)) (result T, err error) {
	if f, err = caller.Narrow(f); err != nil {
		return result, err
	}
	return run(ctx, f)
}

// Count returns how many messages match, but stops at limit.
func (o *Outbox) Count(ctx context.Context, caller apps.Caller, f queue.Filter, limit int) (int, error) {
	return narrowed(ctx, caller, f, func(ctx context.Context, f queue.Filter) (int, error) { return o.queue.Count(ctx, f, limit) })
}

// Causes groups the matching dead letters, the largest group first.
func (o *Outbox) Causes(ctx context.Context, caller apps.Caller, f queue.Filter) ([]queue.Problem, error) {
	return narrowed(ctx, caller, f, o.queue.Causes)
}

// CountDead says what a retry or a deletion would touch.
func (o *Outbox) CountDead(ctx context.Context, caller apps.Caller, f queue.Filter) (queue.DeadCount, error) {
	return narrowed(ctx, caller, f, o.queue.CountDead)
}

// RetryDead sends the matching dead letters again. It goes on when the caller leaves, so that it is never half done.
func (o *Outbox) RetryDead(ctx context.Context, caller apps.Caller, f queue.Filter) (retried, skipped int, err error) {
	if f, err = caller.Narrow(f); err != nil {
		return 0, 0, err
	}
	return o.queue.RetryDead(context.WithoutCancel(ctx), f)
}

// DeleteDead deletes the matching dead letters. It too goes on when the caller leaves.
func (o *Outbox) DeleteDead(ctx context.Context, caller apps.Caller, f queue.Filter) (int, error) {
	return narrowed(context.WithoutCancel(ctx), caller, f, o.queue.DeleteDead)
}
