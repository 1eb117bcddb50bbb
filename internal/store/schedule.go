package store

import (
	"context"
	"errors"
	"time"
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

// Reschedule makes a job due at another time, from which its age then counts. It reports false unless the job
// could be canceled.
func (s *Store) Reschedule(id ID, at time.Time) (bool, error) {
	var changed int
	err := s.change(func(tx *txn) (err error) {
		due := micros(later(at, tx.now))
		changed, err = tx.exec(`UPDATE jobs SET due_at = ?, first_due_at = ?,
			expires_at = CASE WHEN expires_at = 0 THEN 0 ELSE expires_at - first_due_at + ? END WHERE id = ? AND NOT maybe_sent`, due, due, due, int64(id))
		if changed == 1 {
			_, err = tx.exec(`UPDATE messages SET scheduled_at = ? WHERE id = ?`, micros(at), int64(id))
		}
		return err
	})
	return changed == 1, err
}

// Flush makes every job that is backing off due now, and leaves word for the other nodes in Poll.FlushedAt.
func (s *Store) Flush(ctx context.Context) (int, error) {
	now := micros(s.Now())
	backingOff := &selection{from: `jobs j`, id: `j.id`}
	backingOff.where(`j.due_at > ? AND j.first_due_at + 0 <= ?`, now, now)
	flushed, err := s.inBatches(ctx, backingOff, func(tx *txn, ids []ID) (int, error) {
		return tx.exec(`UPDATE jobs SET due_at = ? WHERE first_due_at + 0 <= ? AND id IN `+placeholders(len(ids)), append([]any{now, now}, idArgs(ids)...)...)
	})
	if err != nil {
		return flushed, err
	}
	// It must grow, wherever the clock stands.
	_, err = s.exec(`UPDATE registers SET value = CASE WHEN value < ? THEN ? ELSE value + 1 END WHERE name = 'flushed'`, now, now)
	return flushed, err
}
