package store

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"
)

// A Failure is why a dead letter failed, for one recipient or more.
type Failure struct {
	Reason Reason
	Cause  string
}

// A Problem is the dead letters that share a cause.
type Problem struct {
	Reason Reason
	Cause  string
	Count  int
	Latest time.Time
}

// recordFailures files a dead letter under each of its causes.
func (tx *txn) recordFailures(o *Settlement) {
	for _, f := range append([]Failure{{o.Reason, o.Cause}}, o.OtherFailures...) {
		tx.upsert(`failures (id, lane, reason, cause, at)`, `ON CONFLICT DO NOTHING`,
			int64(o.Job.ID), string(o.Job.Lane), string(f.Reason), storable(f.Cause), micros(tx.now))
	}
}

func (tx *txn) deleteFailures(ids []ID) error {
	_, err := tx.exec(`DELETE FROM failures WHERE id IN `+placeholders(len(ids)), idArgs(ids)...)
	return err
}

// Problems groups a lane's dead letters that died in (since, until], each under its main cause alone. Zero times are no bounds.
func (s *Store) Problems(ctx context.Context, lane Lane, since, until time.Time) ([]Problem, error) {
	return s.problems(ctx, `results WHERE status = 'failed' AND lane = ? AND at > ? AND at <= ?`,
		storable(string(lane)), micros(since), cmp.Or(micros(until), 1<<63-1))
}

// Causes groups the matching dead letters. One whose recipients failed for several causes counts under each.
func (s *Store) Causes(ctx context.Context, f Filter) ([]Problem, error) {
	if f.Lane != "" && reflect.DeepEqual(f, Filter{Lane: f.Lane, Status: f.Status}) { // all of a lane is one index
		return s.problems(ctx, `failures WHERE lane = ?`, storable(string(f.Lane)))
	}
	found := s.dead(f)
	return s.problems(ctx, `failures WHERE id IN (SELECT `+found.id+found.sql()+`)`, found.args...)
}

// problems returns the largest group first.
func (s *Store) problems(ctx context.Context, from string, args ...any) ([]Problem, error) {
	problems, err := collect(s.query(ctx, `SELECT reason, cause, count(*), max(at) FROM `+from+` GROUP BY cause, reason ORDER BY cause, reason`, args...),
		func(scan scanner, p *Problem) error { return scan(&p.Reason, &p.Cause, &p.Count, asTime(&p.Latest)) })
	slices.SortStableFunc(problems, func(a, b Problem) int { return b.Count - a.Count })
	return problems, err
}

// dead selects the matching dead letters, in the order of their ids.
func (s *Store) dead(f Filter) *selection {
	f.Status, f.ByFailure = Failed, false
	return f.selection(s.Now())
}

// A DeadCount is what an action on some dead letters would touch.
type DeadCount struct {
	All     int
	Skipped int       // of those, by a retry
	Latest  time.Time // when the last of them failed
}

// CountDead counts the matching dead letters.
func (s *Store) CountDead(ctx context.Context, f Filter) (count DeadCount, err error) {
	found := s.dead(f)
	skip, args := s.skippedByRetry(f)
	err = s.query(ctx, `SELECT count(*), count(CASE WHEN `+skip+` THEN 1 END), max(r.at)`+found.sql(), append(args, found.args...)...).
		one(&count.All, &count.Skipped, asTime(&count.Latest))
	return count, err
}

// skippedByRetry is the condition for dead letters whose body an erasure has taken and, unless the filter names
// ids, for those that are past a time limit of their own.
func (s *Store) skippedByRetry(f Filter) (condition string, args []any) {
	const erased = `NOT EXISTS (SELECT 1 FROM payloads p WHERE p.id = m.id)`
	if f.IDs != nil {
		return erased, nil
	}
	now := micros(s.Now())
	return erased + ` OR m.expires_in > 0 AND m.created_at + m.expires_in < ? AND m.scheduled_at + m.expires_in < ?`, []any{now, now}
}

// Requeue gives the matching dead letters a fresh start, but for those that skippedByRetry names.
func (s *Store) Requeue(ctx context.Context, f Filter) (requeued, skipped int, err error) {
	count, err := s.CountDead(ctx, f)
	if err != nil {
		return 0, 0, err
	}
	found := s.dead(f)
	skip, args := s.skippedByRetry(f)
	found.where(`NOT (`+skip+`)`, args...)
	requeued, err = s.inBatches(ctx, found, (*txn).requeue)
	return requeued, count.Skipped, err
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
	if err := tx.deleteFailures(ids); err != nil {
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
		tx.countInBulk(job, Failed, -1)
		return nil
	})
}

// DeleteDead deletes the matching dead letters.
func (s *Store) DeleteDead(ctx context.Context, f Filter) (int, error) {
	deleted, err := s.inBatches(ctx, s.dead(f), (*txn).deleteDead)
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
