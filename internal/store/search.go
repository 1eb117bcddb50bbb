package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// A Record is what is known of a message, apart from its payload.
type Record struct {
	ID          ID
	Lane        Lane
	Owner       string
	Domain      string // the sender's
	Bulk        ID
	Priority    int
	Size        int
	CreatedAt   time.Time
	ScheduledAt time.Time
	UpdatedAt   time.Time // of its last outcome, if any
	DueAt       time.Time // while unsent
	Status      Status
	Reason      Reason
	Cause       string
	Recipients  []string
	Summary     []byte
	History     []byte
}

// A Filter picks messages. Zero fields pick everything.
type Filter struct {
	IDs     []ID
	Lane    Lane
	Owner   string
	Bulk    ID
	Status  Status
	Reason  Reason
	Cause   string
	Address string // a whole recipient address, in any letter case
	Text    string // part of a subject or address; this one reads every candidate
	After   ID     // older than this
	Before  ID     // newer than this
}

// A selection is a query being put together. Its tables are m (messages), r (results) and j (jobs).
type selection struct {
	from       string
	id         string // the id column of the table that leads
	below      ID     // where inBatches starts, unless that is at the newest
	conditions []string
	args       []any
}

func (s *selection) where(condition string, args ...any) {
	s.conditions, s.args = append(s.conditions, condition), append(s.args, args...)
}

func (s *selection) sql() string {
	return ` FROM ` + s.from + ` WHERE ` + strings.Join(s.conditions, ` AND `)
}

// selection leads with the table whose index narrows the search most. CROSS JOIN holds SQLite to that order.
func (f Filter) selection(now time.Time) *selection {
	const results, jobs = ` LEFT JOIN results r ON r.id = m.id`, ` LEFT JOIN jobs j ON j.id = m.id`
	s := &selection{from: `messages m` + results + jobs, id: `m.id`}
	lane := `m.lane`
	switch {
	case f.IDs != nil:
		s.where(`m.id IN `+placeholders(len(f.IDs)+1), append(idArgs(f.IDs), int64(0))...)
	case f.Address != "":
		s.from, s.id = `(`+idsByAddress+`) a CROSS JOIN `+s.from, `a.id`
		s.args = append(s.args, shortHash(f.Address))
	case f.Bulk != 0:
	case f.Status == Failed, f.Status == Canceled, f.Status == Delayed:
		s.from, s.id, lane = `results r CROSS JOIN messages m`+jobs, `r.id`, `r.lane`
	case f.Status == Queued, f.Status == Scheduled:
		s.from, s.id = `jobs j CROSS JOIN messages m`+results, `j.id`
	}
	s.where(`m.id = ` + s.id)
	if f.Address != "" {
		s.where(`{position}(m.search || ?, ?) > 0`, "\n", "\n"+searchable(f.Address)+"\n")
	}
	if f.Text != "" {
		s.where(`{position}(m.search, ?) > 0`, searchable(f.Text))
	}
	if f.Bulk != 0 {
		s.where(`m.bulk_id <> 0 AND m.bulk_id = ?`, int64(f.Bulk))
	}
	for _, equal := range [][2]string{{lane, string(f.Lane)}, {`m.owner`, f.Owner}, {`r.reason`, string(f.Reason)}, {`r.cause`, f.Cause}} {
		if equal[1] != "" {
			s.where(equal[0]+` = ?`, storable(equal[1]))
		}
	}
	if f.After != 0 {
		s.where(s.id+` < ?`, int64(f.After))
	}
	if f.Before != 0 {
		s.where(s.id+` > ?`, int64(f.Before))
	}
	s.whereStatus(f.Status, micros(now))
	return s
}

// whereStatus spells out the conditions of the partial indexes, which a placeholder would hide.
func (s *selection) whereStatus(status Status, now int64) {
	switch status {
	case Sent:
		s.where(`r.status = 'sent'`)
	case Failed:
		s.where(`r.status <> 'sent' AND r.status = 'failed'`)
	case Canceled:
		s.where(`r.status <> 'sent' AND r.status = 'canceled'`)
	case Delayed:
		s.where(`r.status <> 'sent' AND r.status = 'delivery_delayed' AND j.first_due_at + 0 <= ?`, now)
	case Queued:
		s.where(`j.first_due_at + 0 <= ? AND coalesce(r.status, '') <> 'delivery_delayed'`, now)
	case Scheduled:
		s.where(`j.first_due_at > ?`, now)
	}
}

// List returns up to limit messages, newest first. With Before, they are the ones nearest to it.
func (s *Store) List(ctx context.Context, f Filter, limit int) ([]Record, error) {
	now := s.Now()
	found, order := f.selection(now), ` DESC`
	if f.Before != 0 {
		order = ``
	}
	records, err := collect(s.query(ctx, `
		SELECT m.id, m.lane, m.owner, m.domain, m.bulk_id, m.priority, m.size, m.created_at, m.scheduled_at, m.recipients, m.summary, j.due_at, j.first_due_at,
			coalesce(r.status, 'queued'), coalesce(r.reason, ''), coalesce(r.cause, ''), r.at, r.history`+
		found.sql()+` ORDER BY `+found.id+order+` LIMIT ?`, append(found.args, limit)...),
		func(scan scanner, r *Record) error {
			var recipients string
			var fresh time.Time
			err := scan((*int64)(&r.ID), &r.Lane, &r.Owner, &r.Domain, (*int64)(&r.Bulk), &r.Priority, &r.Size,
				asTime(&r.CreatedAt), asTime(&r.ScheduledAt), &recipients, &r.Summary,
				asTime(&r.DueAt), asTime(&fresh), &r.Status, &r.Reason, &r.Cause, asTime(&r.UpdatedAt), &r.History)
			if r.Recipients = lines(recipients); fresh.After(now) {
				r.Status = Scheduled
			}
			return err
		})
	if f.Before != 0 {
		slices.Reverse(records)
	}
	return records, err
}

// A long job changes only so much in one commit, so that accepts never wait long behind it. Bytes count since
// SQLite zeroes what it deletes, which takes as much room in the log as writing it did.
const (
	batchSize  = 4 * maxRows
	batchBytes = 4 << 20
)

// inBatches changes all that a selection matches, newest first, and adds up the counts that change returns.
// The search runs outside the writer, so change must check again whatever can have changed since.
func (s *Store) inBatches(ctx context.Context, found *selection, change func(tx *txn, ids []ID) (int, error)) (total int, err error) {
	query := `SELECT ` + found.id + `, coalesce((SELECT size FROM messages sized WHERE sized.id = ` + found.id + `), 0)` +
		found.sql() + ` AND ` + found.id + ` < ? ORDER BY ` + found.id + ` DESC LIMIT ?`
	for below := cmp.Or(found.below, 1<<63-1); ; {
		ids, err := readBatch(s.query(ctx, query, append(slices.Clip(found.args), int64(below), batchSize)...))
		if err != nil || len(ids) == 0 {
			return total, err
		}
		below = ids[len(ids)-1]
		slices.Reverse(ids)
		var changed int
		err = s.change(func(tx *txn) error {
			changed = 0
			for chunk := range slices.Chunk(ids, maxRows) {
				n, err := change(tx, chunk)
				if err != nil {
					return err
				}
				changed += n
			}
			return nil
		})
		if err != nil {
			return total, err
		}
		total += changed
	}
}

// readBatch takes the first of some ids and sizes, and as many more as fit in batchBytes.
func readBatch(found rows) (ids []ID, err error) {
	bytes := 0
	err = found.each(func(scan scanner) error {
		var id ID
		var size int
		err := scan((*int64)(&id), &size)
		if bytes += size; len(ids) == 0 || bytes <= batchBytes {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}
