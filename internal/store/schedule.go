package store

import (
	"context"
	"time"
)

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
	// Other nodes notice a flush by a larger value, so it must grow even if the clock has gone back.
	_, err = s.exec(`UPDATE registers SET value = CASE WHEN value < ? THEN ? ELSE value + 1 END WHERE name = 'flushed'`, now, now)
	return flushed, err
}
