package store

import "context"

// Rewind mends the times that were written while the clock was ahead of where it is now. Mail that was due is due
// again, with its whole time limit, and scheduled mail keeps its time.
func (s *Store) Rewind(ctx context.Context) (mended int, err error) {
	now := micros(s.Now())
	if s.Shared() {
		end := now + s.lease.Microseconds()
		if _, err := s.exec(`UPDATE jobs SET leased_until = ? WHERE leased_until > ?`, end, end); err != nil {
			return 0, err
		}
		if err := s.dropBlocksAhead(); err != nil {
			return 0, err
		}
	}
	ahead := &selection{from: `jobs j CROSS JOIN messages m LEFT JOIN results r ON r.id = j.id`, id: `j.id`}
	ahead.where(`m.id = j.id AND j.due_at > ? AND (r.at > ? OR j.first_due_at + 0 > ? AND j.first_due_at + 0 > m.scheduled_at)`, now, now, now)
	return s.inBatches(ctx, ahead, func(tx *txn, ids []ID) (int, error) {
		these := ` id IN ` + placeholders(len(ids))
		mended, err := tx.exec(`UPDATE jobs SET due_at = (SELECT CASE WHEN scheduled_at > ? THEN scheduled_at ELSE ? END FROM messages m WHERE m.id = jobs.id)
			WHERE`+these, append([]any{now, now}, idArgs(ids)...)...)
		if err == nil {
			_, err = tx.exec(`UPDATE jobs SET first_due_at = due_at, expires_at = CASE WHEN expires_at = 0 THEN 0 ELSE expires_at - first_due_at + due_at END
				WHERE first_due_at > due_at AND`+these, idArgs(ids)...)
		}
		return mended, err
	})
}
