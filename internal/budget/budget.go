// Package budget bounds the memory and the connections that messages and clients take, and shares them among apps.
package budget

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"
)

// Small is the most bytes of ordinary mail, which large messages never hold up.
const Small = 256 << 10

// ErrBusy means that an app's share is used up, and no room came free in time.
var ErrBusy = errors.New("too many requests of this app are under way")

// IsRefusal tells our failure to take an upload from its client's failure to send it.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrBusy) || errors.Is(err, ErrNoTempSpace) || errors.Is(err, context.Canceled)
}

// Limits are the terms of a Budget.
type Limits struct {
	Total int64
	// Share is the most that one holder is charged, so that even a size above Total gets its turn.
	Share int64
}

// A Budget is bytes that its holders take in turn. It is safe for concurrent use.
type Budget struct {
	limits Limits
	bytes  *semaphore.Weighted
}

// New returns a Budget of which nothing is held.
func New(limits Limits) *Budget { return &Budget{limits, semaphore.NewWeighted(limits.Total)} }

// Reserve waits until size bytes may be held in memory. A Small size needs no share.
func (b *Budget) Reserve(ctx context.Context, size int64) (release func(), err error) {
	if size <= Small {
		return func() {}, nil
	}
	share := min(size, b.limits.Share)
	if b.bytes.Acquire(ctx, share) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { b.bytes.Release(share) }, nil
}
