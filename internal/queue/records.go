package queue

import (
	"context"
	"errors"
	"strings"

	"github.com/goccy/go-json"

	"mailq/internal/mail"
	"mailq/internal/store"
)

// A Record is a message and what has become of it. In other lanes than Mail, the summary says what the job is about.
type Record struct {
	store.Record
	Summary    mail.Summary
	Recipients []Recipient
	Attempts   []Attempt
}

func newRecord(stored store.Record) Record {
	h := readHistory(stored.History, stored.Status, stored.Recipients)
	r := Record{Record: stored, Attempts: h.Attempts}
	_ = json.Unmarshal(stored.Summary, &r.Summary) // we wrote it
	if r.Status == store.Requeued {
		r.Status = Queued
	}
	if r.Lane == Mail { // other jobs name recipients only so that erasure finds them
		r.Recipients = h.recipients(r.Status)
	}
	return r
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

// Search narrows a filter by what a person typed: an id or a whole address, which an index finds, or else
// part of a subject or address.
func Search(f Filter, typed string) Filter {
	typed = strings.TrimSpace(typed)
	if id, err := ParseID(typed); err == nil {
		f.IDs = []ID{id}
	} else if address, err := mail.ParseAddress(typed); err == nil && strings.Contains(mail.Domain(address.Spec), ".") {
		f.Address = address.Spec
	} else {
		f.Text = typed
	}
	return f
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

// Get returns one record of any lane. An empty owner is any.
func (q *EmailQueue) Get(ctx context.Context, owner string, id ID) (Record, error) {
	records, _, err := q.List(ctx, Filter{IDs: []ID{id}, Owner: owner}, 1)
	if err != nil {
		return Record{}, err
	}
	if len(records) == 0 {
		return Record{}, ErrNotFound
	}
	return records[0], nil
}

// GetMail is Get for the Mail lane alone, by an id as a caller wrote it.
func (q *EmailQueue) GetMail(ctx context.Context, owner, text string) (Record, error) {
	id, err := ParseID(text)
	if err != nil {
		return Record{}, err
	}
	record, err := q.Get(ctx, owner, id)
	if err == nil && record.Lane != Mail {
		return Record{}, ErrNotFound
	}
	return record, err
}

// Message returns the email of a record in the Mail lane, or nil once retention has removed its body.
func (q *EmailQueue) Message(ctx context.Context, id ID) (*mail.Message, error) {
	payload, err := q.store.Payload(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return mail.Unmarshal(payload)
}
