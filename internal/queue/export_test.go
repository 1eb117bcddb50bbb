package queue

import (
	"context"

	"mailq/internal/store"
)

// PollOnce is one round of what Run does to learn of other nodes' changes.
func (q *EmailQueue) PollOnce(ctx context.Context) error { return q.pollOnce(ctx) }

// HoldsMail reports whether this node takes the queue to be paused.
func (q *EmailQueue) HoldsMail() bool { return q.holds(store.Track{Lane: Mail}) }
