package store

import (
	"cmp"
	"context"
	"time"
)

// keepAudit covers a yearly review.
const keepAudit = 400 * 24 * time.Hour

// An AuditEntry says who did what.
type AuditEntry struct {
	ID     ID        `json:"id"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	Action string    `json:"action"`
	Target string    `json:"target"`
}

// Audit commits an Audited.
func (s *Store) Audit(actor, action, target string) error {
	return s.change(Audited(actor, action, target))
}

// Audited adds an entry, and forgets some of those that have been kept long enough.
func Audited(actor, action, target string) Checkpoint {
	return func(tx *txn) error {
		tx.insert(`audit (id, at, actor, action, target)`, int64(tx.store.ids.next(tx.now)), micros(tx.now), actor, action, target)
		_, err := tx.exec(`DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE id < ? ORDER BY id LIMIT ?)`,
			int64(firstIDAt(tx.now.Add(-keepAudit))), batchSize)
		return err
	}
}

// AuditTrail returns up to limit entries, newest first: those next older than after, or next newer than before.
// more says whether there are further ones that way.
func (s *Store) AuditTrail(ctx context.Context, after, before ID, limit int) (entries []AuditEntry, more bool, err error) {
	entries, err = collect(s.query(ctx, `SELECT id, at, actor, action, target FROM audit WHERE id < ? AND id > ? ORDER BY id`+direction(before != 0)+` LIMIT ?`,
		int64(cmp.Or(after, maxID)), int64(before), limit+1), func(scan scanner, e *AuditEntry) error {
		err := scan((*int64)(&e.ID), asTime(&e.At), &e.Actor, &e.Action, &e.Target)
		e.At = e.At.UTC()
		return err
	})
	entries, more = onePage(entries, limit, before != 0)
	return entries, more, err
}
