package store

import (
	"context"
	"errors"
	"time"
)

// keepStaged is how long a bulk job waits to be started or revised before Sweep deletes it.
const keepStaged = 24 * time.Hour

// sweepBulk deletes jobs that were never started, files that a crash has left, rejected rows and canceled jobs' files
// with the bodies, and jobs with the history.
func (s *Store) sweepBulk(ctx context.Context, keep Retention) error {
	ago := func(age time.Duration) int64 { return micros(s.Now().Add(-age)) }
	const ended = `SELECT id FROM bulk_jobs b WHERE finished_at BETWEEN 1 AND ? AND `
	return errors.Join(
		s.eachBulk(ctx, s.DiscardBulk, `SELECT id FROM bulk_jobs WHERE status = 'staged' AND created_at < ?`, ago(keepStaged)),
		s.eachBulk(ctx, s.dropBulkFile, ended+`file_id <> 0`, ago(min(keep.Bodies, keep.History))),
		s.sweepBulkFiles(ctx),
		s.eachBulk(ctx, s.eraseBulkFile, `SELECT DISTINCT bulk_id FROM bulk_erasures e
			WHERE NOT EXISTS (SELECT 1 FROM bulk_jobs WHERE id = e.bulk_id AND finished_at = 0)`),
		s.eachBulk(ctx, s.deleteRejections, ended+`EXISTS (SELECT 1 FROM bulk_rejections WHERE bulk_id = b.id)`, ago(min(keep.Bodies, keep.History))),
		// A job stays while it has unsent mail, which it may yet have to cancel.
		s.eachBulk(ctx, s.deleteBulk, ended+`NOT EXISTS (SELECT 1 FROM bulk_rejections WHERE bulk_id = b.id) AND NOT EXISTS
			(SELECT 1 FROM messages m CROSS JOIN jobs j WHERE m.bulk_id <> 0 AND m.bulk_id = b.id AND j.id = m.id)`, ago(keep.History)),
	)
}

func (s *Store) eachBulk(ctx context.Context, do func(context.Context, ID) error, query string, args ...any) error {
	ids, err := s.query(ctx, query, args...).ids()
	for _, id := range ids {
		err = errors.Join(err, do(ctx, id))
	}
	return err
}

func (s *Store) dropBulkFile(_ context.Context, id ID) error {
	_, err := s.exec(`UPDATE bulk_jobs SET file_id = 0 WHERE id = ?`, int64(id))
	return err
}

func (s *Store) deleteRejections(ctx context.Context, id ID) error {
	err := s.untilNone(ctx, `DELETE FROM bulk_rejections WHERE bulk_id = ? AND number IN
		(SELECT number FROM bulk_rejections WHERE bulk_id = ? ORDER BY number LIMIT ?)`, int64(id), int64(id), int64(4*batchSize))
	if err != nil {
		return err
	}
	return s.truncateLog(ctx)
}

func (s *Store) deleteBulk(_ context.Context, id ID) error {
	return s.change(func(tx *txn) error {
		if _, err := tx.exec(`DELETE FROM bulk_jobs WHERE id = ?`, int64(id)); err != nil {
			return err
		}
		_, err := tx.exec(`DELETE FROM tallies WHERE scope = ?`, id.String())
		return err
	})
}
