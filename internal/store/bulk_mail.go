package store

import (
	"context"
	"time"
)

// BulkCounts put each of a job's rows in one count.
type BulkCounts struct {
	Waiting    int `json:"waiting"`
	Sent       int `json:"sent"`
	Failed     int `json:"failed"`
	Rejected   int `json:"rejected"`
	Canceled   int `json:"canceled"`
	Suppressed int `json:"suppressed"`
}

// Unread counts the rows that are neither queued nor rejected.
func (j BulkJob) Unread() int { return max(j.Rows-j.Queued-j.Rejected, 0) }

// Counts counts the unread rows of a canceled or failed job as canceled or failed.
func (j BulkJob) Counts() BulkCounts {
	c := BulkCounts{Sent: j.Mail.Sent, Failed: j.Mail.Failed, Rejected: j.Rejected, Canceled: j.Mail.Canceled, Suppressed: j.Mail.Suppressed}
	if j.Status == BulkCanceled {
		c.Canceled += j.Unread()
	} else if j.Cause != "" { // it has failed, and may be paused too
		c.Failed += j.Unread()
	}
	c.Waiting = j.Rows - c.Sent - c.Failed - c.Rejected - c.Canceled - c.Suppressed
	return c
}

// A BulkMessage is the mail of one row.
type BulkMessage struct {
	ID      ID
	Address string
	Summary []byte
	Status  Status // empty if nothing has happened to it
	Cause   string
	At      time.Time
}

// BulkMail returns up to limit of a job's messages, oldest first, from the first past an id.
func (s *Store) BulkMail(ctx context.Context, job, after ID, limit int) ([]BulkMessage, error) {
	return collect(s.query(ctx, `SELECT m.id, m.recipients, m.summary, coalesce(r.status, ''), coalesce(nullif(r.cause, ''), r.reason, ''), coalesce(r.at, 0)
		FROM messages m LEFT JOIN results r ON r.id = m.id WHERE m.bulk_id <> 0 AND m.bulk_id = ? AND m.id > ? ORDER BY m.id LIMIT ?`,
		int64(job), int64(after), limit), func(scan scanner, m *BulkMessage) error {
		err := scan((*int64)(&m.ID), &m.Address, &m.Summary, &m.Status, &m.Cause, asTime(&m.At))
		m.Address = append(lines(m.Address), "")[0]
		return err
	})
}

// RestartBulkAges has the age of bulk mail count from now, if it has been due since before a time and never been tried.
// Unless all is set, it does so only for the mail of paused jobs.
func (s *Store) RestartBulkAges(ctx context.Context, before time.Time, all bool) error {
	old := &selection{from: `jobs j CROSS JOIN messages m`, id: `j.id`}
	old.where(`m.id = j.id AND m.bulk_id + 0 <> 0 AND j.first_due_at + 0 < ? AND NOT EXISTS
		(SELECT 1 FROM results r WHERE r.id = j.id AND r.status = 'delivery_delayed')`, micros(before))
	if !all {
		old.where(`EXISTS (SELECT 1 FROM bulk_jobs b WHERE b.id = m.bulk_id AND b.paused_by <> '')`)
	}
	_, err := s.inBatches(ctx, old, func(tx *txn, ids []ID) (int, error) {
		return tx.exec(`UPDATE jobs SET first_due_at = ? WHERE first_due_at + 0 < ? AND id IN `+placeholders(len(ids)),
			append([]any{micros(tx.now), micros(before)}, idArgs(ids)...)...)
	})
	return err
}
