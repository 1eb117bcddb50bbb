package store

import (
	"context"
	"errors"
	"strings"
)

// ErrBulkChanged means that a staged job has been revised, started or deleted since it was read.
var ErrBulkChanged = errors.New("the bulk job has changed")

// A BulkRevision tells one state of a job's instructions and file from the next.
type BulkRevision struct {
	Name    string
	Staged  bool
	file    ID
	savedAt int64
}

// BulkInstructions returns what StageBulk or ReviseBulk was given, or ErrNotFound once the job's file has gone.
func (s *Store) BulkInstructions(ctx context.Context, id ID) (instructions []byte, r BulkRevision, err error) {
	err = s.query(ctx, `SELECT c.content, b.name, b.status = 'staged', b.file_id, b.created_at
		FROM bulk_jobs b JOIN bulk_chunks c ON c.bulk_id = b.file_id AND c.number = 0 WHERE b.id = ?`, int64(id)).
		one(&instructions, &r.Name, &r.Staged, (*int64)(&r.file), &r.savedAt)
	return instructions, r, err
}

// ReviseBulk replaces a staged job's instructions, Status, Owner, Rows, Title, Sheets and Fingerprint. With the status
// BulkWaiting, that starts it. It fails with ErrBulkChanged if the job is no longer at the revision that was read.
func (s *Store) ReviseBulk(ctx context.Context, job BulkJob, read BulkRevision, instructions []byte) error {
	return s.changeWithRoom(ctx, Uploads, len(instructions), func(tx *txn) error {
		changed, err := tx.exec(`UPDATE bulk_jobs SET status = ?, owner = ?, row_count = ?, title = ?, sheets = ?, fingerprint = ?, created_at = ?
			WHERE id = ? AND status = 'staged' AND file_id = ? AND created_at = ?`,
			string(job.Status), job.Owner, int64(job.Rows), storable(job.Title), storable(strings.Join(job.Sheets, "\n")), job.Fingerprint,
			max(micros(tx.now), read.savedAt+1), int64(job.ID), int64(read.file), read.savedAt)
		if err != nil {
			return err
		} else if changed == 0 {
			return ErrBulkChanged
		}
		_, err = tx.exec(`UPDATE bulk_chunks SET content = ? WHERE bulk_id = ? AND number = 0`, instructions, int64(read.file))
		return err
	})
}

// StagedBulk returns up to limit jobs that wait to be started, newest first. An empty owner stands for any.
func (s *Store) StagedBulk(ctx context.Context, owner string, limit int) ([]BulkJob, error) {
	return collect(s.query(ctx, `SELECT `+bulkColumns+` FROM bulk_jobs WHERE status = 'staged' AND file_id <> 0 AND ? IN ('', owner)
		ORDER BY id DESC LIMIT ?`, owner, limit), scanBulk)
}

// BulkLike returns the last job that was started with the same owner and fingerprint, or ErrNotFound.
func (s *Store) BulkLike(ctx context.Context, job BulkJob) (BulkJob, error) {
	return onlyRow(s.bulkJobs(ctx, "", 1, `fingerprint = ? AND owner = ?`, job.Fingerprint, job.Owner))
}
