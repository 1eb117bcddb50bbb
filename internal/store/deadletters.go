package store

import (
	"context"
	"slices"
	"time"
)

// onlyDead narrows a filter to dead letters, in the order of their ids.
func onlyDead(f Filter) Filter {
	f.Status, f.Exactly, f.ByFailure = Failed, false, false
	return f
}

// A DeadCount is what an action on some dead letters would touch.
type DeadCount struct {
	All     int
	Skipped int       // of those, by a retry
	Bounces int       // of those, with a recipient that bounced
	Latest  time.Time // when the last of them failed
}

// CountDead counts the matching dead letters.
func (s *Store) CountDead(ctx context.Context, f Filter) (count DeadCount, err error) {
	skip, args := s.skippedByRetry(f)
	err = s.inParts(ctx, onlyDead(f), func(part Filter) (more bool, err error) {
		var some DeadCount
		found := part.selection(s.Now())
		err = s.query(ctx, `SELECT count(*), count(CASE WHEN `+skip+` THEN 1 END), count(CASE WHEN `+hasBounce+` THEN 1 END), max(r.at)`+found.sql(),
			slices.Concat(args, found.args)...).one(&some.All, &some.Skipped, &some.Bounces, asTime(&some.Latest))
		count = DeadCount{count.All + some.All, count.Skipped + some.Skipped, count.Bounces + some.Bounces, later(count.Latest, some.Latest)}
		return true, err
	})
	return count, err
}

const hasBounce = `EXISTS (SELECT 1 FROM failures f WHERE f.id = r.id AND f.reason = 'bounced')`

// RetriesBounces reports whether a retry of what the filter picks also goes to the recipients that bounced.
func (f Filter) RetriesBounces() bool { return f.IDs != nil || f.Reason == ReasonBounced }

// skippedByRetry is the condition for the dead letters that a retry leaves alone: their body is gone, or their bulk job
// is canceled. Unless the filter names ids, it also skips those past their own time limit, and bounces unless they were
// asked for.
func (s *Store) skippedByRetry(f Filter) (condition string, args []any) {
	const hopeless = `NOT EXISTS (SELECT 1 FROM payloads p WHERE p.id = m.id)
		OR m.bulk_id <> 0 AND EXISTS (SELECT 1 FROM bulk_jobs b WHERE b.id = m.bulk_id AND b.status || '' = 'canceled')`
	if f.IDs != nil {
		return hopeless, nil
	}
	now := micros(s.Now())
	condition = hopeless + ` OR m.expires_in > 0 AND m.created_at + m.expires_in < ? AND m.scheduled_at + m.expires_in < ?`
	if !f.RetriesBounces() {
		condition += ` OR r.reason = 'bounced'`
	}
	return condition, []any{now, now}
}

// Reopen returns a history in which the recipients that bounced wait again, and their addresses.
type Reopen func(history []byte) (reopened []byte, addresses []string)

// Requeue gives the matching dead letters a fresh start, but for those that skippedByRetry names.
func (s *Store) Requeue(ctx context.Context, f Filter, reopen Reopen) (requeued, skipped int, err error) {
	count, err := s.CountDead(ctx, f)
	if err != nil {
		return 0, 0, err
	}
	found := onlyDead(f).selection(s.Now())
	skip, args := s.skippedByRetry(f)
	found.where(`NOT (`+skip+`)`, args...)
	if !f.RetriesBounces() {
		reopen = nil
	}
	requeued, err = s.inBatches(ctx, found, func(tx *txn, ids []ID) (int, error) { return tx.requeue(ids, reopen) })
	return requeued, count.Skipped, err
}

// requeue leaves the recipients that bounced alone if reopen is nil.
func (tx *txn) requeue(ids []ID, reopen Reopen) (int, error) {
	// This waits for an erasure on another node, so that the next statement sees which bodies it has left.
	if _, err := tx.query(`SELECT id FROM results WHERE id IN `+placeholders(len(ids))+` {lock}`, idArgs(ids)...).ids(); err != nil {
		return 0, err
	}
	var requeued []ID
	var bounced []*JobRow
	err := tx.query(`SELECT m.id, m.lane, m.owner, m.bulk_id, m.domain, m.priority, m.expires_in * 1000, m.size - m.shared_size, r.maybe_sent, `+testOf+`,
			r.reason, CASE WHEN `+hasBounce+` THEN r.history END
		FROM messages m JOIN results r ON r.id = m.id
		WHERE m.id IN `+placeholders(len(ids))+` AND `+isDead+` AND EXISTS (SELECT 1 FROM payloads p WHERE p.id = m.id)`, idArgs(ids)...).each(func(scan scanner) error {
		var id ID
		var d Draft
		var size int
		var maybeSent bool
		var reason Reason
		var history []byte
		err := scan((*int64)(&id), &d.Lane, &d.Owner, (*int64)(&d.Bulk), &d.Domain, &d.Priority, &d.ExpiresIn, &size, &maybeSent, &d.Test, &reason, &history)
		if err != nil || reason == ReasonBounced && reopen == nil {
			return err
		}
		job := tx.newJob(id, &d, tx.now)
		job.ownSize, job.MaybeSent, job.History = size, maybeSent, history
		tx.insertJob(job)
		tx.countEnding(job, Failed, reason, -1)
		if requeued = append(requeued, id); history != nil && reopen != nil {
			bounced = append(bounced, job)
		}
		return nil
	})
	if err != nil || requeued == nil {
		return 0, err
	}
	if _, err := tx.exec(`UPDATE results SET status = 'requeued', reason = '', cause = '' WHERE id IN `+placeholders(len(requeued)), idArgs(requeued)...); err != nil {
		return 0, err
	}
	if err := tx.deleteFailures(requeued); err != nil {
		return 0, err
	}
	if err := tx.noteChangedResults(requeued); err != nil {
		return 0, err
	}
	return len(requeued), tx.reopen(bounced, reopen)
}

// reopen also lifts the suppressions that would keep the retry from going.
func (tx *txn) reopen(bounced []*JobRow, reopen Reopen) error {
	var evidence []Evidence
	for _, job := range bounced {
		history, addresses := reopen(job.History)
		for _, address := range addresses {
			evidence = append(evidence, Evidence{Kind: Requeued, App: job.Owner, Address: address, Message: job.ID})
		}
		if _, err := tx.exec(`UPDATE results SET history = ? WHERE id = ?`, history, int64(job.ID)); err != nil {
			return err
		}
	}
	_, err := tx.applyEvidence(evidence, nil)
	return err
}

// DeleteDead deletes the matching dead letters.
func (s *Store) DeleteDead(ctx context.Context, f Filter) (int, error) {
	deleted, err := s.changeMatching(ctx, onlyDead(f), (*txn).deleteDead)
	_ = s.purge(ctx, true) // frees the disk now; the next sweep tries again, and reports a failure
	return deleted, err
}

func (tx *txn) deleteDead(ids []ID) (int, error) {
	return ifStill(isDead, (*txn).deleteMessages)(tx, ids)
}
