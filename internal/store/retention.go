package store

import (
	"context"
	"errors"
	"time"
)

// Retention says how long finished messages are kept. Unsent ones are never cleaned away.
type Retention struct {
	Bodies  time.Duration // payloads of sent, bounced and canceled messages
	History time.Duration // the rest of them
	Dead    time.Duration // other dead letters, whole; zero is for ever
}

// These are conditions on a result r. doneWith is the mail that Retention.Bodies and Retention.History apply to.
const (
	doneWith = `(r.status || '' IN ('sent', 'canceled', 'suppressed') OR r.reason = 'bounced')`
	isDead   = `r.status || '' = 'failed'`
)

// ifStill wraps a removal so that it checks its condition again inside the transaction. A message may have been retried
// since it was selected.
func ifStill(condition string, remove func(*txn, []ID) (int, error)) func(*txn, []ID) (int, error) {
	return func(tx *txn, ids []ID) (int, error) {
		ids, err := tx.query(`SELECT id FROM results r WHERE `+condition+` AND id IN `+placeholders(len(ids))+` {lock}`, idArgs(ids)...).ids()
		if err != nil || len(ids) == 0 {
			return 0, err
		}
		return remove(tx, ids)
	}
}

// Sweep deletes what has been kept long enough, in small batches.
func (s *Store) Sweep(ctx context.Context, keep Retention) error {
	now := s.Now()
	deleted, err := 0, error(nil)
	// sweep removes rows of a table by the age of their result. What ended before a time was also made before it,
	// so the search stays among the old ids, of either kind.
	sweep := func(table, ended string, age time.Duration, remove func(*txn, []ID) (int, error)) {
		old := firstIDAt(now.Add(time.Second-age)) - firstUUID + 1
		for _, first := range []ID{0, firstUUID} {
			found := &selection{from: table + ` t CROSS JOIN results r`, id: `t.id`, below: first + old}
			found.where(`r.id = t.id AND `+ended+` AND r.at <= ? AND t.id >= ?`, micros(now.Add(-age)), int64(first))
			n, failure := s.inBatches(ctx, found, ifStill(ended, remove))
			deleted, err = deleted+n, errors.Join(err, failure)
		}
	}
	sweep(`payloads`, doneWith, keep.Bodies, (*txn).deletePayloads)
	sweep(`messages`, doneWith, keep.History, (*txn).deleteMessages)
	if keep.Dead > 0 {
		sweep(`messages`, isDead+` AND NOT `+doneWith, keep.Dead, (*txn).deleteMessages)
	}
	orphans, failure := s.sweepDeadWebhooks(ctx)
	return errors.Join(err, failure, s.DeleteStrayEvents(ctx), s.sweepBulk(ctx, keep), s.sweepBookkeeping(ctx, now), s.finishErasures(ctx),
		s.deleteDroppedBlocks(ctx), s.purge(ctx, deleted+orphans == 0))
}

func (s *Store) sweepBookkeeping(ctx context.Context, now time.Time) error {
	err := s.untilNone(ctx, `DELETE FROM idempotency_keys WHERE hash IN
		(SELECT hash FROM idempotency_keys WHERE created_at < ? ORDER BY created_at LIMIT ?)`, micros(now.Add(-keepKeys)), batchSize)
	if err != nil {
		return err
	}
	_, err = s.exec(`DELETE FROM tallies WHERE scope > '' AND minute BETWEEN 1 AND ?`, minuteOf(now.Add(-keepActivity)))
	return errors.Join(err, s.sweepAppBookkeeping(now), s.sweepSuppressions(ctx, now))
}

// deleteMessages removes every trace of messages, whatever their state.
func (tx *txn) deleteMessages(ids []ID) (int, error) {
	if err := tx.dropBlocksOf(ids); err != nil {
		return 0, err
	}
	these, args := ` WHERE id IN `+placeholders(len(ids)), idArgs(ids)
	jobs := `DELETE FROM jobs` + these + ` RETURNING ` + countedColumns(`jobs`) + `, 'unsent'`
	results := `DELETE FROM results` + these + ` RETURNING ` + countedColumns(`results`) + `, status`
	// Meanwhile another node may turn a job into a result, or a dead letter's result into a job.
	for _, query := range []string{jobs, results, jobs} {
		err := tx.query(query, args...).each(func(scan scanner) error {
			var job JobRow
			var status Status
			err := scanCounted(scan, &job, &status)
			if status == unsent || status.Final() {
				tx.countHeld(&job, status, -1)
			}
			if status == unsent { // or its bulk job would count it as waiting for ever
				tx.countInBulk(&job, Canceled, 1)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	if _, err := tx.deletePayloads(ids); err != nil {
		return 0, err
	}
	for _, table := range []string{`test_mail`, `failures`, `relay_ids`, `search_changes`} {
		if _, err := tx.exec(`DELETE FROM `+table+these, args...); err != nil {
			return 0, err
		}
	}
	return tx.exec(`DELETE FROM messages`+these, args...)
}
