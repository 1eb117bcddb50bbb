package store

import (
	"context"
	"errors"
)

// Cancel ends the matching jobs that nobody can have received, and returns how many.
func (s *Store) Cancel(ctx context.Context, f Filter) (int, error) {
	found := f.selection(s.Now())
	found.where(`NOT j.maybe_sent`)
	return s.inBatches(ctx, found, func(tx *txn, ids []ID) (int, error) {
		return tx.cancel(ids, `NOT maybe_sent`)
	})
}

// cancel ends those of some jobs that meet a condition.
func (tx *txn) cancel(ids []ID, condition string, args ...any) (int, error) {
	found := tx.query(`DELETE FROM jobs WHERE id IN `+placeholders(len(ids))+` AND `+condition+` RETURNING `+countedColumns(`jobs`), append(idArgs(ids), args...)...)
	jobs, err := collect(found, func(scan scanner, j *JobRow) error { return scanCounted(scan, j) })
	for _, job := range jobs {
		tx.record(&Settlement{Job: &job, Status: Canceled, MaybeSent: job.MaybeSent})
	}
	return len(jobs), err
}

// cancelFree, unlike Cancel, also ends mail that may have gone out: the point is that no more of it does.
func (tx *txn) cancelFree(ids []ID) (int, error) {
	return tx.cancel(ids, isFree, tx.leasesEndedBy(), micros(tx.now))
}

func (tx *txn) cancelUnlessAppExists(jobs []*JobRow) (int, error) {
	ids := make([]ID, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	return tx.cancel(ids, `owner NOT IN (SELECT name FROM apps)`)
}

// CancelAll stops an app's bulk jobs, cancels its mail that no sender holds, and returns how much mail that was.
func (s *Store) CancelAll(ctx context.Context, app string) (int, error) {
	app = storable(app)
	bulk, err := s.query(ctx, `SELECT id FROM bulk_jobs b WHERE owner = ? AND status NOT IN ('staged', 'canceled') AND (finished_at = 0 OR EXISTS
		(SELECT 1 FROM messages m CROSS JOIN jobs j WHERE m.bulk_id <> 0 AND m.bulk_id = b.id AND j.id = m.id))`, app).ids()
	for _, id := range bulk {
		err = errors.Join(err, s.StopBulk(id))
	}
	if err != nil {
		return 0, err
	}
	mail := &selection{from: `jobs j`, id: `j.id`}
	mail.where(`j.lane || '' = ? AND j.owner = ?`, string(Mail), app)
	canceled, err := s.inBatches(ctx, mail, (*txn).cancelFree)
	for _, id := range bulk {
		err = errors.Join(err, s.eraseBulkFile(ctx, id))
	}
	return canceled, err
}
