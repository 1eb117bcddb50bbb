package store

import (
	"context"
	"math"
	"slices"
	"time"
)

// Test says whether a mail was accepted in test mode, and if so whether a relay has any part in it.
type Test int

const (
	NoTest Test = iota
	TestForSome
	TestForNobody
)

// NoRelay is the route of test mail that goes to nobody. No domain has this name.
const NoRelay = "(no relay)"

func (tx *txn) addTest(job *JobRow, d *Draft) {
	tx.insert(`test_mail (id, owner, for_nobody)`, int64(job.ID), d.Owner, d.Test == TestForNobody)
	job.History = d.History
	tx.record(&Settlement{Job: job, Status: Queued, History: d.History})
}

// testOf is the Test of the message m, in SQL.
const testOf = `coalesce((SELECT CASE WHEN for_nobody THEN 2 ELSE 1 END FROM test_mail WHERE id = m.id), 0)`

// arrived is the test mail that has gone, or that some recipient has refused, for as long as its content is kept.
func arrived(f Filter, now time.Time) *selection {
	found := f.selection(now)
	if found.id == `m.id` && f.IDs == nil {
		found.from, found.id = `test_mail t CROSS JOIN `+found.from, `t.id`
	} else {
		found.from += ` CROSS JOIN test_mail t`
	}
	found.where(`t.id = m.id AND (r.status || '' = 'sent' OR r.reason IN ('rejected', 'bounced')) AND EXISTS (SELECT 1 FROM payloads p WHERE p.id = m.id)`)
	found.whereWithin(f, `t.id`)
	if f.Owner != "" { // which has an index here
		found.where(`t.owner = ?`, storable(f.Owner))
	}
	return found
}

// Inbox returns the ids of up to limit test mails that have arrived, newest first. subject is a part of theirs.
func (s *Store) Inbox(ctx context.Context, f Filter, subject string, limit int) ([]ID, error) {
	if subject != "" {
		f.Matches = append(slices.Clip(f.Matches), Match{inSubject(subject)})
	}
	return s.firstIDs(ctx, f, arrived, limit)
}

// CountInbox returns how many test mails have arrived.
func (s *Store) CountInbox(ctx context.Context, f Filter) (int, error) {
	return s.count(ctx, f, arrived, math.MaxInt)
}

// ClearInbox takes mail out of the inbox, and leaves its records.
func (s *Store) ClearInbox(ctx context.Context, f Filter) error {
	_, err := s.inBatches(ctx, arrived(f, s.Now()), func(tx *txn, ids []ID) (int, error) {
		return tx.exec(`DELETE FROM test_mail WHERE id IN `+placeholders(len(ids)), idArgs(ids)...)
	})
	return err
}
