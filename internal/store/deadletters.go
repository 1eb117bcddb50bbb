package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A Problem is the dead letters that share a cause.
type Problem struct {
	Reason Reason
	Cause  string
	Count  int
	Latest time.Time
}

// Problems groups a lane's dead letters that died in (since, until], the largest group first. Zero times are no bounds.
func (s *Store) Problems(ctx context.Context, lane Lane, since, until time.Time) ([]Problem, error) {
	problems, err := collect(s.query(ctx, `SELECT reason, cause, count(*), max(at) FROM results
		WHERE status = 'failed' AND lane = ? AND at > ? AND at <= ? GROUP BY cause, reason`,
		storable(string(lane)), micros(since), cmp.Or(micros(until), 1<<63-1)),
		func(scan scanner, p *Problem) error { return scan(&p.Reason, &p.Cause, &p.Count, asTime(&p.Latest)) })
	slices.SortStableFunc(problems, func(a, b Problem) int { return b.Count - a.Count })
	return problems, err
}

// Requeue gives the matching dead letters a fresh start. Unless the
// filter names ids, it skips those that are past a time limit of their own. It always skips those whose body
// an erasure has taken.
func (s *Store) Requeue(ctx context.Context, f Filter) (requeued, skipped int, err error) {
	f.Status = Failed
	now := s.Now()
	found := f.selection(now)
	skip, args := `NOT EXISTS (SELECT 1 FROM payloads p WHERE p.id = m.id)`, []any(nil)
	if f.IDs == nil {
		skip += ` OR m.expires_in > 0 AND m.created_at + m.expires_in < ? AND m.scheduled_at + m.expires_in < ?`
		args = []any{micros(now), micros(now)}
	}
	left := f.selection(now)
	left.where(`(`+skip+`)`, args...)
	if err := s.query(ctx, `SELECT count(*)`+left.sql(), left.args...).one(&skipped); err != nil {
		return 0, 0, err
	}
	found.where(`NOT (`+skip+`)`, args...)
	requeued, err = s.inBatches(ctx, found, (*txn).requeue)
	return requeued, skipped, err
}

func (tx *txn) requeue(ids []ID) (int, error) {
	// This waits for an erasure on another node, so that the next statement sees which bodies it has left.
	if _, err := tx.query(`SELECT id FROM results WHERE id IN `+placeholders(len(ids))+` {lock}`, idArgs(ids)...).ids(); err != nil {
		return 0, err
	}
	ids, err := tx.query(`UPDATE results SET status = 'requeued', reason = '', cause = ''
		WHERE status || '' = 'failed' AND id IN `+placeholders(len(ids))+` AND EXISTS (SELECT 1 FROM payloads p WHERE p.id = results.id) RETURNING id`, idArgs(ids)...).ids()
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return len(ids), tx.query(`SELECT m.id, m.lane, m.owner, m.bulk_id, m.domain, m.priority, m.expires_in * 1000, m.size - m.shared_size, r.maybe_sent, `+testOf+`
		FROM messages m JOIN results r ON r.id = m.id WHERE m.id IN `+placeholders(len(ids)), idArgs(ids)...).each(func(scan scanner) error {
		var id ID
		var d Draft
		var size int
		var maybeSent bool
		if err := scan((*int64)(&id), &d.Lane, &d.Owner, (*int64)(&d.Bulk), &d.Domain, &d.Priority, &d.ExpiresIn, &size, &maybeSent, &d.Test); err != nil {
			return err
		}
		job := tx.newJob(id, &d, tx.now)
		job.ownSize, job.MaybeSent = size, maybeSent
		tx.insertJob(job)
		tx.countHeld(job, Failed, -1)
		if d.Bulk != 0 {
			tx.count(d.Bulk.String(), Failed, -1)
		}
		return nil
	})
}

// DeleteDead deletes the matching dead letters.
func (s *Store) DeleteDead(ctx context.Context, f Filter) (int, error) {
	f.Status = Failed
	deleted, err := s.inBatches(ctx, f.selection(s.Now()), (*txn).deleteDead)
	_ = s.purge(ctx, true) // frees the disk now; the next sweep tries again, and reports a failure
	return deleted, err
}

func (tx *txn) deleteDead(ids []ID) (int, error) {
	ids, err := tx.query(`SELECT id FROM results WHERE status || '' = 'failed' AND id IN `+placeholders(len(ids))+` {lock}`, idArgs(ids)...).ids()
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return tx.deleteMessages(ids)
}
