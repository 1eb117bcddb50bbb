package store

import (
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
	if !f.needsSearchIndex() {
		return f, nil
	}
	ids, err := s.firstIDs(ctx, f, Filter.selection, mostListed)
	if len(ids) < mostListed {
		f.IDs = append([]ID{}, ids...) // nil would pick everything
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
			var firstDue time.Time
			err := scan((*int64)(&r.ID), &r.Lane, &r.Owner, &r.Domain, (*int64)(&r.Bulk), &r.Priority, &r.Size,
				asTime(&r.CreatedAt), asTime(&r.ScheduledAt), &recipients, &r.Summary,
				asTime(&r.DueAt), asTime(&firstDue), &r.Status, &r.Reason, &r.Cause, &r.MaybeSent, asTime(&r.UpdatedAt), &r.History)
			if r.Status = LastEvent(r.Status, r.Reason); r.Status.stored() != Failed {
				r.Reason = ""
			}
			if r.Recipients = lines(recipients); firstDue.After(now) {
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
	return s.count(ctx, f, Filter.selection, limit)
}

// A selector makes the query for a filter.
type selector func(f Filter, now time.Time) *selection

// firstIDs returns those of up to limit matches, newest first.
func (s *Store) firstIDs(ctx context.Context, f Filter, selecting selector, limit int) (ids []ID, err error) {
	err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		found := selecting(part, s.Now())
		some, err := s.query(ctx, `SELECT `+found.id+found.sql()+` ORDER BY `+found.id+` DESC LIMIT ?`, append(found.args, limit-len(ids))...).ids()
		ids = append(ids, some...)
		return len(ids) < limit, err
	})
	return ids, err
}

func (s *Store) count(ctx context.Context, f Filter, selecting selector, limit int) (total int, err error) {
	err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		found, count := selecting(part, s.Now()), 0
		err = s.query(ctx, `SELECT count(*) FROM (SELECT 1`+found.sql()+` LIMIT ?) matches`, append(found.args, limit-total)...).one(&count)
		total += count
		return total < limit, err
	})
	return total, err
}
