// Package outbox reads back the mail that was accepted, as far as a caller may see it.
package outbox

import (
	"bytes"
	"context"
	"errors"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/mail"
	"mailq/internal/queue"

	"github.com/goccy/go-json"
)

// An Outbox is safe for concurrent use.
type Outbox struct {
	queue    *queue.EmailQueue
	composer *mail.Composer
}

// New returns the Outbox of a queue.
func New(q *queue.EmailQueue, composer *mail.Composer) *Outbox { return &Outbox{q, composer} }

// A Record is a message and what has become of it. In other lanes than Mail, the summary says what the job is about.
type Record struct {
	queue.Record
	Summary  mail.Summary
	readable bool // the caller that found it may read its content
}

func newRecord(caller apps.Caller, stored queue.Record) Record {
	r := Record{Record: stored, readable: caller.May(apps.ReadBodies)}
	_ = json.Unmarshal(stored.Summary, &r.Summary) // we wrote it
	return r
}

// List returns up to limit records, newest first, and whether there are more in the direction of the paging.
func (o *Outbox) List(ctx context.Context, caller apps.Caller, f queue.Filter, limit int) (records []Record, more bool, err error) {
	return list(ctx, caller, f, limit, o.queue.List)
}

// DeadLetters is List for the messages that failed.
func (o *Outbox) DeadLetters(ctx context.Context, caller apps.Caller, f queue.Filter, limit int) (records []Record, more bool, err error) {
	return list(ctx, caller, f, limit, o.queue.DeadLetters)
}

type finder func(context.Context, queue.Filter, int) ([]queue.Record, bool, error)

func list(ctx context.Context, caller apps.Caller, f queue.Filter, limit int, find finder) (records []Record, more bool, err error) {
	if f, err = caller.Narrow(f); err != nil {
		return nil, false, err
	}
	found, more, err := find(ctx, f, limit)
	records = make([]Record, len(found))
	for i, stored := range found {
		records[i] = newRecord(caller, stored)
	}
	return records, more, err
}

// Get returns a record of any lane, by an id as a caller wrote it. What the caller may not see is queue.ErrNotFound.
func (o *Outbox) Get(ctx context.Context, caller apps.Caller, text string) (Record, error) {
	id, err := queue.ParseID(text)
	if err != nil {
		return Record{}, err
	}
	stored, err := o.queue.Get(ctx, id)
	if err != nil {
		return Record{}, err
	}
	if !caller.Sees(stored.Owner) {
		return Record{}, queue.ErrNotFound
	}
	return newRecord(caller, stored), nil
}

// GetMail is Get for the Mail lane alone.
func (o *Outbox) GetMail(ctx context.Context, caller apps.Caller, text string) (Record, error) {
	record, err := o.Get(ctx, caller, text)
	if err == nil && record.Lane != queue.Mail {
		return Record{}, queue.ErrNotFound
	}
	return record, err
}

// ErrRemoved means that retention has removed a message's content.
var ErrRemoved = errors.New("the content has been removed")

// Message returns the email of a record in the Mail lane. The memory for it is held until ctx ends, which must have a
// budget.Account. It may fail with ErrRemoved, mail.ErrUnreadable, apps.ErrForbidden or budget.ErrBusy.
func (o *Outbox) Message(ctx context.Context, r Record) (message *mail.Message, err error) {
	if !r.readable {
		return nil, apps.ErrForbidden
	}
	release, err := budget.AccountOf(ctx).Reserve(ctx, int64(r.Size))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, release)
	payload, err := o.queue.Payload(ctx, r.ID)
	if err == nil {
		message, err = o.composer.Open(payload, func(hash mail.Hash) ([]byte, error) { return o.queue.Content(ctx, r.Owner, hash) })
	}
	if errors.Is(err, queue.ErrNotFound) {
		return nil, ErrRemoved
	}
	return message, err
}

// Source returns a record's message whole, as a relay gets it.
func (o *Outbox) Source(r Record, message *mail.Message) ([]byte, error) {
	date := r.CreatedAt
	if r.ScheduledAt.After(date) {
		date = r.ScheduledAt
	}
	var source bytes.Buffer
	_, err := o.composer.Build(&source, message, mail.Wire{Date: date, EightBit: true, UTF8: true})
	return source.Bytes(), err
}
