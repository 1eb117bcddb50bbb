package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// chunkSize keeps a file's commits short, and its reader small.
const chunkSize = 256 << 10

// StageBulk stores a job with its instructions and file, without starting it. It takes the job's Owner, Name, Rows,
// Title, Sheets and Fingerprint.
func (s *Store) StageBulk(ctx context.Context, job BulkJob, instructions []byte, file io.Reader) (ID, error) {
	id, err := s.storeFile(ctx, job, instructions, file)
	if err == nil {
		_, err = s.exec(`UPDATE bulk_jobs SET file_id = id WHERE id = ?`, int64(id))
	}
	return id, err
}

func (s *Store) storeFile(ctx context.Context, job BulkJob, instructions []byte, file io.Reader) (id ID, err error) {
	err = s.change(func(tx *txn) error {
		id = s.ids.next(tx.now)
		_, err := tx.exec(`INSERT INTO bulk_jobs (id, owner, name, status, created_at, row_count, title, sheets, fingerprint)
			VALUES (?, ?, ?, 'staged', ?, ?, ?, ?, ?)`,
			int64(id), job.Owner, storable(job.Name), micros(tx.now), int64(job.Rows),
			storable(job.Title), storable(strings.Join(job.Sheets, "\n")), job.Fingerprint)
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := s.storeChunks(ctx, id, instructions, file); err != nil {
		return 0, errors.Join(err, s.DiscardBulk(context.WithoutCancel(ctx), id))
	}
	return id, nil
}

// storeChunks stores first, which is the instructions, as chunk 0, and the file as the chunks after it.
func (s *Store) storeChunks(ctx context.Context, id ID, first []byte, file io.Reader) error {
	var buffer bytes.Buffer
	for number, chunk := int64(0), first; len(chunk) > 0; number, chunk = number+1, buffer.Bytes() {
		err := s.changeWithRoom(ctx, Uploads, len(chunk), func(tx *txn) error {
			_, err := tx.exec(`INSERT INTO bulk_chunks (bulk_id, number, content) VALUES (?, ?, ?)`, int64(id), number, chunk)
			return err
		})
		if err != nil {
			return err
		}
		buffer.Reset()
		if _, err := buffer.ReadFrom(io.LimitReader(file, chunkSize)); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// BulkFile reads a job's file, a chunk at a time.
func (s *Store) BulkFile(ctx context.Context, id ID) io.Reader {
	return &chunkReader{fetch: func(number int) ([]byte, error) { return s.chunk(ctx, id, number) }}
}

func (s *Store) chunk(ctx context.Context, id ID, number int) (content []byte, err error) {
	err = s.query(ctx, `SELECT content FROM bulk_chunks WHERE bulk_id = (SELECT file_id FROM bulk_jobs WHERE id = ?) AND number = ?`,
		int64(id), number).one(&content)
	return content, err
}

type chunkReader struct {
	fetch  func(number int) ([]byte, error)
	number int
	unread []byte
}

func (r *chunkReader) Read(into []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.unread, err = r.fetch(r.number + 1); errors.Is(err, ErrNotFound) {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
		r.number++
	}
	n = copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// DiscardBulk deletes a job unless it has been started.
func (s *Store) DiscardBulk(ctx context.Context, id ID) error {
	deleted, err := s.exec(`DELETE FROM bulk_jobs WHERE id = ? AND status = 'staged'`, int64(id))
	if err != nil || deleted == 0 {
		return err
	}
	return s.eraseBulkFile(ctx, id)
}

// eraseBulkFile cleans up after a job that has ended: its list of erased addresses, and the files that no job has.
func (s *Store) eraseBulkFile(ctx context.Context, id ID) error {
	if err := s.untilNone(ctx, `DELETE FROM bulk_erasures WHERE bulk_id = ?`, int64(id)); err != nil {
		return err
	}
	return s.sweepBulkFiles(ctx)
}

// sweepBulkFiles deletes the files that no job has.
func (s *Store) sweepBulkFiles(ctx context.Context) error {
	return s.eachBulk(ctx, s.deleteChunks, `SELECT bulk_id FROM bulk_chunks c WHERE number = 0
		AND NOT EXISTS (SELECT 1 FROM bulk_jobs WHERE file_id = c.bulk_id OR finished_at = 0 AND file_id = 0 AND id = c.bulk_id)`)
}

// deleteChunks deletes chunk 0 last, since that is how a sweep finds what a crash has left.
func (s *Store) deleteChunks(ctx context.Context, file ID) error {
	err := s.untilNone(ctx, `DELETE FROM bulk_chunks WHERE bulk_id = ? AND number IN
		(SELECT number FROM bulk_chunks WHERE bulk_id = ? ORDER BY number DESC LIMIT 4)`, int64(file), int64(file))
	if err != nil {
		return err
	}
	return s.truncateLog(ctx)
}
