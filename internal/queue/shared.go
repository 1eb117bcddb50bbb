package queue

import (
	"context"

	"mailq/internal/store"
)

// Content reads what a message of owner listed in Draft.Shared. It returns ErrNotFound once retention has removed it.
func (q *EmailQueue) Content(ctx context.Context, owner string, hash store.Hash) ([]byte, error) {
	return q.store.Content(ctx, owner, hash)
}

// Content reads what a job's draft listed in Shared. ErrNotFound means that the job has been erased.
func (f *Feed) Content(job *Job, hash store.Hash) ([]byte, error) {
	return f.queue().Content(f.ctx, job.Owner, hash)
}
