package store

import (
	"cmp"
	"context"
	"slices"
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
	MaybeSent   bool // as of its last outcome, somebody may have received it
	Recipients  []string
	Summary     []byte
	History     []byte
}

// List returns up to limit messages, newest first. With Before, they are the ones nearest to it.
func (s *Store) List(ctx context.Context, f Filter, limit int) (records []Record, err error) {
	if f.ByFailure {
		if f, err = s.pinnedIfFew(ctx, f); err == nil {
			records, err = s.list(ctx, f, limit)
		}
	} else {
		err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
			found, err := s.list(ctx, part, limit-len(records))
			records = append(records, found...)
			return len(records) < limit, err
		})
	}
	if f.Before != 0 {
		slices.Reverse(records)
	}
	return records, err
}

// pinnedIfFew gives a filter the ids of its matches, for a list in another order than theirs. If they are many, reading
// in that order soon fills a page.
func (s *Store) pinnedIfFew(ctx context.Context, f Filter) (Filter, error) {
	if f.termNeeds() == nil {
		return f, nil
	}
	ids := []ID{}
	err := s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		found := part.selection(s.Now())
		some, err := s.query(ctx, `SELECT m.id`+found.sql()+` LIMIT ?`, append(found.args, mostListed-len(ids))...).ids()
		ids = append(ids, some...)
		return len(ids) < mostListed, err
	})
	if len(ids) < mostListed {
		f.IDs = ids
	}
	return f, err
}

func (s *Store) list(ctx context.Context, f Filter, limit int) ([]Record, error) {
	now := s.Now()
	found := f.selection(now)
	return collect(s.query(ctx, `
		SELECT m.id, m.lane, m.owner, m.domain, m.bulk_id, m.priority, m.size, m.created_at, m.scheduled_at, m.recipients, m.summary, j.due_at, j.first_due_at,
			coalesce(r.status, 'queued'), coalesce(r.reason, ''), coalesce(r.cause, ''), coalesce(r.maybe_sent, FALSE), r.at, r.history`+
		found.sql()+found.orderBy(direction(f.Before != 0))+` LIMIT ?`, append(found.args, limit)...),
		func(scan scanner, r *Record) error {
			var recipients string
			var fresh time.Time
			err := scan((*int64)(&r.ID), &r.Lane, &r.Owner, &r.Domain, (*int64)(&r.Bulk), &r.Priority, &r.Size,
				asTime(&r.CreatedAt), asTime(&r.ScheduledAt), &recipients, &r.Summary,
				asTime(&r.DueAt), asTime(&fresh), &r.Status, &r.Reason, &r.Cause, &r.MaybeSent, asTime(&r.UpdatedAt), &r.History)
			if r.Status = LastEvent(r.Status, r.Reason); r.Status.stored() != Failed {
				r.Reason = ""
			}
			if r.Recipients = lines(recipients); fresh.After(now) {
				r.Status = Scheduled
			}
			return err
		})
}

// Count returns how many messages match, but stops at limit.
func (s *Store) Count(ctx context.Context, f Filter, limit int) (total int, err error) {
	if found := f.ofFailures(); found != nil {
		err = s.query(ctx, `SELECT count(*) FROM (SELECT DISTINCT id`+found.sql()+` LIMIT ?) matches`, append(found.args, limit)...).one(&total)
		return total, err
	}
	err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		found, count := part.selection(s.Now()), 0
		err = s.query(ctx, `SELECT count(*) FROM (SELECT 1`+found.sql()+` LIMIT ?) matches`, append(found.args, limit-total)...).one(&count)
		total += count
		return total < limit, err
	})
	return total, err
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
	for below := cmp.Or(found.below, maxID); ; {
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
