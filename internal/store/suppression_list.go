package store

import (
	"context"
	"time"
)

// A SuppressionFilter picks among the suppressions that are in force. Zero fields pick everything.
type SuppressionFilter struct {
	ID      ID
	App     *string
	Address string // a whole one, in any letter case; it finds an erased one too
	Text    string // part of an address
	Origin  Origin
	Topic   *string

	After  ID // later in the list than this
	Before ID // earlier in the list than this
}

func (s *Store) suppressions(f SuppressionFilter) *selection {
	found := &selection{from: `suppressions`, id: `id`}
	found.where(inForce, micros(s.Now()))
	app, order := `app`, `id`
	if f.ID != 0 {
		found.where(`id = ?`, int64(f.ID))
	}
	if f.Address != "" {
		app, order = `app || ''`, `id + 0` // which leaves only the index of hashes
		found.where(`hash = ?`, s.suppressed.hash(f.Address))
	}
	if f.App != nil {
		found.where(app+` = ?`, findable(*f.App))
	}
	if f.Text != "" {
		found.where(`{position}(lower(address), lower(?)) > 0`, findable(f.Text))
	}
	if f.Origin != "" {
		found.where(`origin = ?`, findable(string(f.Origin)))
	}
	if f.Topic != nil {
		found.where(`topic = ?`, findable(*f.Topic))
	}
	found.id = order
	found.whereCursor(`<`, f.After, time.Time{})
	found.whereCursor(`>`, f.Before, time.Time{})
	return found
}

// Suppressions returns up to limit entries, newest first, and whether there are more in the direction of the paging.
func (s *Store) Suppressions(ctx context.Context, f SuppressionFilter, limit int) (entries []Suppression, more bool, err error) {
	found := s.suppressions(f)
	entries, err = collect(s.query(ctx, `SELECT `+suppressionColumns+found.sql()+found.orderBy(direction(f.Before != 0))+` LIMIT ?`,
		append(found.args, limit+1)...), scanSuppression)
	entries, more = onePage(entries, limit, f.Before != 0)
	return entries, more, err
}

// CountSuppressions returns how many match, but stops at limit.
func (s *Store) CountSuppressions(ctx context.Context, f SuppressionFilter, limit int) (count int, err error) {
	found := s.suppressions(f)
	err = s.query(ctx, `SELECT count(*) FROM (SELECT 1`+found.sql()+` LIMIT ?) counted`, append(found.args, limit)...).one(&count)
	return count, err
}
