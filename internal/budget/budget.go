// Package budget bounds the memory that large messages take, however many are in hand at once.
package budget

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

// Small is the most bytes that need no share of a budget, so that large messages never hold up ordinary mail.
const Small = 256 << 10

// ErrBusy means that no share came free within a budget's patience.
var ErrBusy = errors.New("too many large messages are under way")

// Limits are the terms of a Budget.
type Limits struct {
	Total int64
	// Share is the most that one holder is charged, so that anything can be held, and no slow one stops all others.
	Share int64
	// Patience bounds a wait. Zero leaves that to the context.
	Patience time.Duration
}

// A Budget is bytes that its holders take in turn. It is safe for concurrent use.
type Budget struct {
	limits Limits
	bytes  *semaphore.Weighted
}

// New returns a Budget of which nothing is held.
func New(limits Limits) *Budget { return &Budget{limits, semaphore.NewWeighted(limits.Total)} }

// Reserve waits until size bytes may be held in memory.
func (b *Budget) Reserve(ctx context.Context, size int64) (release func(), err error) {
	if size <= Small {
		return func() {}, nil
	}
	if b.limits.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, b.limits.Patience, ErrBusy)
		defer cancel()
	}
	share := min(size, b.limits.Share)
	if b.bytes.Acquire(ctx, share) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { b.bytes.Release(share) }, nil
}
