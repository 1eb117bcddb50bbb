package queue

import (
	"context"
	"slices"

	"mailq/internal/store"
)

// A Record is a message and what has become of it.
type Record struct {
	store.Record
	Recipients []Recipient
	Attempts   []Attempt
	Test       bool // it was accepted in test mode
}

func newRecord(stored store.Record) Record {
	if !stored.DueAt.IsZero() && stored.DueAt.Before(stored.CreatedAt) {
		stored.DueAt = stored.CreatedAt // as a probe it was moved ahead of older mail
	}
	h := readHistory(stored.History, stored.Status, stored.Recipients)
	r := Record{Record: stored, Attempts: h.Attempts, Test: h.Test}
	if r.Status == store.Requeued {
		r.Status = Queued
	}
	if r.Lane == Mail { // other jobs name recipients only so that erasure finds them
		r.Recipients = h.recipients(r.Status)
	}
	return r
}

// track has enough of the record's track to find its dispatcher.
func (r Record) track() store.Track {
	if r.Test && !slices.ContainsFunc(r.Recipients, func(to Recipient) bool { return !to.Withheld }) {
		return store.Track{Lane: Mail, Route: store.NoRelay}
	}
	return store.Track{Lane: r.Lane, Route: r.Domain}
}

// Reply is the words that best explain the record's status: a failed recipient's, or else the last attempt's.
func (r Record) Reply() string {
	for _, recipient := range r.Recipients {
		if recipient.Status == Failed && recipient.Reply != "" {
			return recipient.Reply
		}
	}
	if len(r.Attempts) == 0 {
		return ""
	}
	return r.Attempts[len(r.Attempts)-1].Reply
}

// List returns up to limit records, newest first, and whether there are more in the direction of the paging.
func (q *EmailQueue) List(ctx context.Context, f Filter, limit int) (records []Record, more bool, err error) {
	stored, err := q.store.List(ctx, f, limit+1)
	if more = len(stored) > limit; more && f.Before != 0 {
		stored = stored[1:]
	}
	records = make([]Record, min(len(stored), limit))
	for i := range records {
		records[i] = newRecord(stored[i])
	}
	return records, more, err
}

// Get returns one record of any lane.
func (q *EmailQueue) Get(ctx context.Context, id ID) (Record, error) {
	records, _, err := q.List(ctx, Filter{IDs: []ID{id}}, 1)
	if err != nil {
		return Record{}, err
	}
	if len(records) == 0 {
		return Record{}, ErrNotFound
	}
	return records[0], nil
}

// Payload returns ErrNotFound once retention has removed it.
func (q *EmailQueue) Payload(ctx context.Context, id ID) ([]byte, error) {
	return q.store.Payload(ctx, id)
}
