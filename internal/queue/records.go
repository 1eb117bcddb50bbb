package queue

import (
	"cmp"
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
		stored.DueAt = stored.CreatedAt // a probe gives a job an earlier time, to move it to the head of its track
	}
	h := readHistory(stored.History, stored.Status, stored.Recipients)
	r := Record{Record: stored, Attempts: h.Attempts, Test: h.Test}
	if r.Status == store.Requeued {
		r.Status = Queued
	}
	if r.Lane == Mail { // other jobs name recipients only so that erasure finds them
		r.Recipients = h.recipients(r.Status)
	}
	for i, to := range r.Recipients {
		if to.Status == Failed && to.Reason == "" { // its message has not ended, or did so in an earlier release
			r.Recipients[i].Reason = cmp.Or(r.Reason, h.Recipients[i].ownReason())
		}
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

// Reply is the words that go with the record's Cause, or else those of the last attempt.
func (r Record) Reply() string {
	for _, to := range r.Recipients {
		if (to.Status == Failed || to.Status == Bounced) && to.Cause == r.Cause && to.Reply != "" {
			return to.Reply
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

// Count returns how many records match, but stops at limit.
func (q *EmailQueue) Count(ctx context.Context, f Filter, limit int) (int, error) {
	return q.store.Count(ctx, f, limit)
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

// Content reads what a message of owner listed in Draft.Shared. It returns ErrNotFound once retention has removed it.
func (q *EmailQueue) Content(ctx context.Context, owner string, hash store.Hash) ([]byte, error) {
	return q.store.Content(ctx, owner, hash)
}

// Content reads what a job's draft listed in Shared. ErrNotFound means that the job has been erased.
func (f *Feed) Content(job *Job, hash store.Hash) ([]byte, error) {
	return f.queue().Content(f.ctx, job.Owner, hash)
}
