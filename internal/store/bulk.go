package store

import (
	"cmp"
	"context"
	"strconv"
	"time"
)

// BulkStatus is how far a bulk job has got.
type BulkStatus string

const (
	// BulkStaged is a job that is being stored, or that nobody has started.
	BulkStaged  BulkStatus = "staged"
	BulkWaiting BulkStatus = "waiting"
	BulkRunning BulkStatus = "running"
	// BulkDone means that every row is queued or rejected. Its mail may still be unsent.
	BulkDone     BulkStatus = "done"
	BulkCanceled BulkStatus = "canceled"
	BulkFailed   BulkStatus = "failed"
	// BulkPaused is not stored. It stands in for another status while a pause holds rows or mail.
	BulkPaused BulkStatus = "paused"
)

// A BulkWait is what holds a job up, other than its turn.
type BulkWait string

const (
	BulkWaitsForRoom       BulkWait = "room"
	BulkWaitsForDisk       BulkWait = "disk"
	BulkWaitsForDailyLimit BulkWait = "daily_limit"
	// BulkWaitsForRecovery means that the job was in hand at several crashes, and is about to be tried alone.
	BulkWaitsForRecovery BulkWait = "recovery"
)

// A BulkJob is a sheet on its way into the queue.
type BulkJob struct {
	ID        ID
	Owner     string
	Name      string // the file's
	Status    BulkStatus
	Cause     string // if it failed
	CreatedAt time.Time
	Rows      int // zero until they are counted
	LastRow   int // all up to this one are queued or rejected
	Queued    int
	Rejected  int
	Mail      Totals // what has become of the queued rows

	WaitingFor BulkWait  // empty if nothing
	PausedBy   BulkPause // empty unless Status is BulkPaused
	PausedAt   time.Time

	Title       string   // of its message
	Sheets      []string // nil unless several are read as one
	Fingerprint int64    // of its rows and message; it is not read back
}

const bulkColumns = `id, owner, name, status, cause, created_at, row_count, last_row, queued, rejected, waiting_for, paused_by, paused_at, title, sheets`

func scanBulk(scan scanner, j *BulkJob) error {
	var sheets string
	err := scan((*int64)(&j.ID), &j.Owner, &j.Name, &j.Status, &j.Cause, asTime(&j.CreatedAt), &j.Rows, &j.LastRow, &j.Queued, &j.Rejected,
		&j.WaitingFor, &j.PausedBy, asTime(&j.PausedAt), &j.Title, &sheets)
	j.Sheets = lines(sheets)
	return err
}

// Bulk returns a job that has been started. An empty owner stands for any.
func (s *Store) Bulk(ctx context.Context, owner string, id ID) (BulkJob, error) {
	return onlyRow(s.bulkJobs(ctx, owner, 1, `id = ?`, int64(id)))
}

// BulkOwner knows staged jobs too.
func (s *Store) BulkOwner(ctx context.Context, id ID) (owner string, err error) {
	err = s.query(ctx, `SELECT owner FROM bulk_jobs WHERE id = ?`, int64(id)).one(&owner)
	return owner, err
}

// ListBulk returns up to limit jobs, newest first. Of the filter, Owner, App and After count.
func (s *Store) ListBulk(ctx context.Context, f Filter, limit int) ([]BulkJob, error) {
	after := int64(cmp.Or(f.After, maxID))
	if f.App != nil {
		return s.bulkJobs(ctx, f.Owner, limit, `id < ? AND owner = ?`, after, findable(*f.App))
	}
	return s.bulkJobs(ctx, f.Owner, limit, `id < ?`, after)
}

func (s *Store) bulkJobs(ctx context.Context, owner string, limit int, condition string, args ...any) ([]BulkJob, error) {
	jobs, err := collect(s.query(ctx, `SELECT `+bulkColumns+` FROM bulk_jobs
		WHERE `+condition+` AND status <> 'staged' AND ? IN ('', owner) ORDER BY id DESC LIMIT ?`, append(args, owner, limit)...), scanBulk)
	if err != nil {
		return nil, err
	}
	for i := range jobs {
		job := &jobs[i]
		if job.Mail, err = readTotals(s.query(ctx, totalsQuery, job.ID.String())); err != nil {
			return nil, err
		}
		job.Mail.Unsent = max(job.Queued-job.Mail.ended(), 0)
		if job.PausedBy != "" && (job.Status == BulkWaiting || job.Mail.Unsent > 0) {
			job.Status = BulkPaused
		} else {
			job.PausedBy = ""
		}
	}
	return jobs, nil
}

// StartBulk puts a staged job in line. A repeat of a request with once gets the first one's job, and starts none.
func (s *Store) StartBulk(id ID, once *Once) (ID, error) {
	receipt, _, err := s.Accept(Acceptance{Once: once, Note: []byte(id.String()), Checkpoint: func(tx *txn) error {
		return tx.query(`UPDATE bulk_jobs SET status = CASE status WHEN 'staged' THEN 'waiting' ELSE status END
			WHERE id = ? RETURNING id`, int64(id)).one(new(int64))
	}})
	if err != nil {
		return 0, err
	}
	return ParseID(string(receipt.Note))
}

// BulkStartedBy returns the job that a request started before, or ErrNotFound.
func (s *Store) BulkStartedBy(ctx context.Context, once *Once) (ID, error) {
	receipt, err := s.Receipt(ctx, once)
	if err != nil {
		return 0, err
	}
	return ParseID(string(receipt.Note))
}

// A Rejection is a row that gets no mail.
type Rejection struct {
	Sheet   string `json:"sheet,omitempty"` // if the job has several; it is not stored
	Row     int    `json:"row"`
	Address string `json:"address"`
	Cause   string `json:"cause"`
}

// RowName is such as 7, or Staff!7 where there are several sheets.
func (r Rejection) RowName() string {
	if r.Sheet == "" {
		return strconv.Itoa(r.Row)
	}
	return r.Sheet + "!" + strconv.Itoa(r.Row)
}

// Rejections returns up to limit of a job's rejected rows, in order, from the first past a row.
func (s *Store) Rejections(ctx context.Context, id ID, afterRow, limit int) ([]Rejection, error) {
	return collect(s.query(ctx, `SELECT number, address, cause FROM bulk_rejections WHERE bulk_id = ? AND number > ? ORDER BY number LIMIT ?`,
		int64(id), afterRow, limit), func(scan scanner, r *Rejection) error { return scan(&r.Row, &r.Address, &r.Cause) })
}
