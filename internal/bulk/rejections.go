package bulk

import (
	"context"

	"mailq/internal/queue"
)

// Rejections returns a job's first rejected rows.
func (j *Jobs) Rejections(ctx context.Context, id queue.ID, limit int) ([]Rejection, error) {
	return j.store.Rejections(ctx, id, 0, limit)
}

// EachRejection visits all of a job's rejected rows, in order.
func (j *Jobs) EachRejection(ctx context.Context, id queue.ID, visit func(Rejection) error) error {
	for after := 0; ; {
		page, err := j.store.Rejections(ctx, id, after, 2000)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, rejection := range page {
			if err := visit(rejection); err != nil {
				return err
			}
			after = rejection.Row
		}
	}
}
