package store

import (
	"context"
	"errors"
	"io"
	"slices"
)

// holdBackBulk deletes the address's rejected rows, and keeps every job that has not ended from queuing it.
func (e *erasure) holdBackBulk() error {
	return e.change(func(tx *txn) error {
		// This waits for a checkpoint in progress, and fails the next one.
		open, err := tx.query(`UPDATE bulk_jobs SET erasures = erasures + 1 WHERE status IN ('staged', 'waiting', 'running') RETURNING id`).ids()
		if err != nil {
			return err
		}
		for _, id := range open {
			tx.upsert(`bulk_erasures (bulk_id, hash)`, `ON CONFLICT DO NOTHING`, int64(id), e.hash)
			e.postpone(tx, id) // its mail to others may yet name the address
		}
		_, err = tx.exec(`DELETE FROM bulk_rejections WHERE hash = ?`, e.hash)
		return err
	})
}

// redactBulk blanks the address in a job's texts, and in its rejected rows.
func (e *erasure) redactBulk(ctx context.Context, id ID) error {
	err := errors.Join(e.redactBulkTexts(ctx, id, `name`, `cause`), e.redactBulkTexts(ctx, id, `title`, `sheets`))
	for after := 0; err == nil; {
		var rejected []Rejection
		if rejected, err = e.Rejections(ctx, id, after, batchSize); err != nil || len(rejected) == 0 {
			break
		}
		after = rejected[len(rejected)-1].Row
		err = e.redactRejections(id, slices.DeleteFunc(rejected, func(r Rejection) bool { return !e.In([]byte(r.Address + "\n" + r.Cause)) }))
	}
	return unlessNotFound(err)
}

func (e *erasure) redactBulkTexts(ctx context.Context, id ID, column, other string) error {
	read := `SELECT ` + column + `, ` + other + ` FROM bulk_jobs WHERE id = ?`
	var first, second string
	if err := e.query(ctx, read, int64(id)).one(&first, &second); err != nil || !e.In([]byte(first+"\n"+second)) {
		return unlessNotFound(err)
	}
	return e.redacting(func(tx *txn) error {
		return e.redactRow(tx, read, `UPDATE bulk_jobs SET `+column+` = ?, `+other+` = ? WHERE id = ?`, int64(id))
	})
}

func (e *erasure) redactRejections(id ID, rejected []Rejection) error {
	if len(rejected) == 0 {
		return nil
	}
	const row = ` WHERE bulk_id = ? AND number = ?`
	return e.redacting(func(tx *txn) (err error) {
		for _, r := range rejected {
			if err == nil {
				err = e.redactRow(tx, `SELECT address, cause FROM bulk_rejections`+row, `UPDATE bulk_rejections SET address = ?, cause = ?`+row, int64(id), int64(r.Row))
			}
		}
		return err
	})
}

// redactRow reads two texts again under a lock, or it could bring back what another erasure has just removed.
func (e *erasure) redactRow(tx *txn, read, write string, key ...any) error {
	var first, second string
	err := tx.query(read+` {lock}`, key...).one(&first, &second)
	if err == nil {
		_, err = tx.exec(write, append([]any{e.Redact(first), e.Redact(second)}, key...)...)
	}
	return unlessNotFound(err)
}

// A StoredBulk is a job, with the file that it had when it was read.
type StoredBulk struct {
	BulkJob
	file ID
}

// ReviseBulkFiles visits each job that has a file, and then overwrites those that were replaced. Erasures may meet, so a
// visit is repeated if another has replaced the file meanwhile, or the job was revised.
func (s *Store) ReviseBulkFiles(ctx context.Context, visit func(*StoredBulk) error) error {
	const open = ` FROM bulk_jobs WHERE file_id <> 0`
	visited := false
	err := s.eachBulk(ctx, func(ctx context.Context, id ID) (failure error) {
		for tried := (StoredBulk{}); ; {
			job := StoredBulk{BulkJob: BulkJob{ID: id}}
			err := s.query(ctx, `SELECT owner, status, created_at, file_id`+open+` AND id = ?`, int64(id)).
				one(&job.Owner, &job.Status, asTime(&job.CreatedAt), (*int64)(&job.file))
			if err != nil {
				return unlessNotFound(err)
			}
			if job.file == tried.file && job.CreatedAt.Equal(tried.CreatedAt) {
				return failure
			}
			failure = visit(&job)
			visited, tried = true, job
		}
	}, `SELECT id`+open)
	if visited {
		err = errors.Join(err, s.overwriteDeleted(ctx))
	}
	return err
}

// ReplaceBulkFile gives a job other instructions and another file, unless either has changed meanwhile.
// Whoever runs the job loses the claim, so that the new file is read from its start.
func (s *Store) ReplaceBulkFile(ctx context.Context, job *StoredBulk, instructions []byte, file io.Reader) error {
	// Until the exchange, a staged job owns the new file, so that a crash leaves it to Sweep.
	holder, err := s.storeFile(ctx, BulkJob{Owner: job.Owner}, instructions, file)
	if err != nil {
		return err
	}
	err = s.change(func(tx *txn) error {
		return tx.query(`UPDATE bulk_jobs SET file_id = ?, token = 0, leased_until = 0, crashes = 0
			WHERE id = ? AND file_id = ? AND created_at = ? RETURNING id`, int64(holder), int64(job.ID), int64(job.file), micros(job.CreatedAt)).one(new(int64))
	})
	if err == nil {
		job.file = holder
	}
	return errors.Join(err, s.DiscardBulk(ctx, holder))
}
