package store

import (
	"context"
	"errors"
	"slices"
)

// CancelBulk stops a job, and cancels its mail that no sender holds. The first commit is the one that counts:
// from then on, a claim cancels the job's mail instead of taking it.
func (s *Store) CancelBulk(ctx context.Context, id ID) error {
	if err := s.StopBulk(id); err != nil {
		return err
	}
	unsent := Filter{Bulk: id}.selection(s.Now())
	unsent.where(`j.id IS NOT NULL`)
	_, err := s.inBatches(ctx, unsent, (*txn).cancelFree)
	return errors.Join(err, s.eraseBulkFile(ctx, id))
}

// StopBulk is the first commit of CancelBulk. The job keeps its file, to name the rows that it never got to, unless an
// erasure waits for the job to end.
func (s *Store) StopBulk(id ID) error {
	_, err := s.exec(`UPDATE bulk_jobs SET status = 'canceled', waiting_for = '', paused_by = '', finished_at = ?,
		file_id = CASE WHEN erasures = 0 THEN file_id ELSE 0 END WHERE id = ? AND status <> 'canceled'`, micros(s.Now()), int64(id))
	return err
}

// withoutCanceledBulk cancels those of some free jobs whose bulk job is canceled, and returns the others. This catches
// mail that a sender held during the cancel, and all that a crash kept the cancel from reaching.
func (tx *txn) withoutCanceledBulk(jobs []*JobRow, states map[ID]bulkState) (others []*JobRow, err error) {
	for _, job := range jobs {
		if states[job.Bulk].canceled {
			if _, err := tx.cancelFree([]ID{job.ID}); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(jobs, func(job *JobRow) bool { return states[job.Bulk].canceled }), nil
}
