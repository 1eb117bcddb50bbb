package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"mailq/internal/apps"
	"mailq/internal/mail/inbox"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// An Inbox shows mail as its recipients would see it. Mail of test mode is built from the stored message whenever it
// is read, so there is no second copy for retention or erasure to miss. It is safe for concurrent use.
type Inbox struct {
	outbox   *Outbox
	store    *store.Store
	apps     *apps.Directory
	captured *inbox.Inbox
}

// NewInbox returns an Inbox. captured is the relay of `mailq dev`, or else nil.
func NewInbox(o *Outbox, db *store.Store, directory *apps.Directory, captured *inbox.Inbox) *Inbox {
	return &Inbox{o, db, directory, captured}
}

// An InboxSearch selects mail. An empty field matches everything.
type InboxSearch struct {
	inbox.Filter
	EmailID string
}

// showsCaptured is true under `mailq dev`, whose relay cannot tell whose mail it has. An app in test mode sees only
// its own, as it would under `mailq serve`.
func (in *Inbox) showsCaptured(caller apps.Caller) bool {
	app, _ := in.apps.Current().App(caller.App())
	return in.captured != nil && !app.Testing
}

// filters returns a search as the store and the relay take it.
func (in *Inbox) filters(ctx context.Context, caller apps.Caller, search InboxSearch) (queue.Filter, inbox.Filter, error) {
	stored, err := caller.Narrow(queue.Filter{Address: search.To, Text: search.Text, OutcomeBy: search.ReceivedBy})
	if err != nil || search.EmailID == "" {
		return stored, search.Filter, err
	}
	if in.showsCaptured(caller) {
		caller = apps.Admin()
	}
	record, err := in.outbox.Get(ctx, caller, search.EmailID)
	stored.IDs, search.MessageID = []queue.ID{record.ID}, record.Summary.MessageID
	return stored, search.Filter, err
}

// List returns mail without its content, newest first. Of test mode's it has up to limit, and more says if that is not all.
func (in *Inbox) List(ctx context.Context, caller apps.Caller, search InboxSearch, limit int) (mails []inbox.Mail, more bool, err error) {
	ofStored, ofCaptured, err := in.filters(ctx, caller, search)
	if err != nil {
		return nil, false, err
	}
	records, more, err := in.arrived(ctx, caller, ofStored, search.Subject, limit)
	mails = []inbox.Mail{}
	stored := map[string]bool{}
	for _, record := range records {
		mails, stored[record.Summary.MessageID] = append(mails, heading(record)), true
	}
	if in.showsCaptured(caller) {
		// Test mail for an allowed recipient is in both.
		mails = append(mails, slices.DeleteFunc(in.captured.List(ofCaptured), func(m inbox.Mail) bool { return stored[m.MessageID] })...)
	}
	slices.SortStableFunc(mails, func(a, b inbox.Mail) int { return b.ReceivedAt.Compare(a.ReceivedAt) })
	return mails, more, err
}

func (in *Inbox) arrived(ctx context.Context, caller apps.Caller, f queue.Filter, subject string, limit int) ([]Record, bool, error) {
	ids, err := in.store.Inbox(ctx, f, subject, limit+1)
	if err != nil || len(ids) == 0 {
		return nil, false, err
	}
	return in.outbox.List(ctx, caller, queue.Filter{IDs: ids}, limit)
}

func heading(r Record) inbox.Mail {
	return inbox.Mail{
		ID: r.ID.String(), MessageID: r.Summary.MessageID, ReceivedAt: r.UpdatedAt.UTC(),
		From: r.Summary.From, To: r.Record.Record.Recipients, Subject: r.Summary.Subject, StoredSize: r.Size,
	}
}

// Wait is List as soon as something matches, or else once patience has run out.
func (in *Inbox) Wait(ctx context.Context, caller apps.Caller, search InboxSearch, limit int, patience time.Duration) ([]inbox.Mail, bool, error) {
	for end := time.Now().Add(patience); ; {
		var captured <-chan struct{}
		if in.showsCaptured(caller) {
			captured = in.captured.Arrival()
		}
		began := time.Now()
		mails, more, err := in.List(ctx, caller, search, limit)
		if err != nil || len(mails) > 0 || !began.Before(end) {
			return mails, more, err
		}
		// Any node may send the mail, so it is looked for. A slow search runs less often.
		select {
		case <-time.After(min(max(50*time.Millisecond, 10*time.Since(began)), time.Until(end))):
		case <-captured:
		case <-ctx.Done():
			return mails, false, nil
		}
	}
}

// Get returns a mail whole. The memory for it is held until ctx ends, which must have a budget.Account.
func (in *Inbox) Get(ctx context.Context, caller apps.Caller, text string) (inbox.Mail, error) {
	if in.showsCaptured(caller) {
		if m, found := in.captured.Get(text); found {
			return m, nil
		}
	}
	id, err := queue.ParseID(text)
	if err != nil {
		return inbox.Mail{}, err
	}
	records, _, err := in.arrived(ctx, caller, queue.Filter{IDs: []queue.ID{id}}, "", 1)
	if err != nil {
		return inbox.Mail{}, err
	} else if len(records) == 0 {
		return inbox.Mail{}, queue.ErrNotFound
	}
	m, err := in.build(ctx, records[0])
	if errors.Is(err, ErrRemoved) {
		err = queue.ErrNotFound
	}
	return m, err
}

func (in *Inbox) build(ctx context.Context, r Record) (inbox.Mail, error) {
	message, err := in.outbox.Message(ctx, r)
	if err != nil {
		return inbox.Mail{}, err
	}
	m := heading(r)
	m.Raw, err = in.outbox.Source(r, message)
	return m.WithBody(), err
}

// Count returns how many mails List would have without a limit, and the newest of them.
func (in *Inbox) Count(ctx context.Context, caller apps.Caller, search InboxSearch) (count int, newest []inbox.Mail, err error) {
	const limit = 1000 // as many as the relay of `mailq dev` keeps, some of which may be stored too
	newest, more, err := in.List(ctx, caller, search, limit)
	if err != nil || !more {
		return len(newest), newest, err
	}
	ofStored, _, err := in.filters(ctx, caller, search)
	if err == nil {
		count, err = in.store.CountInbox(ctx, ofStored)
	}
	return count + len(newest) - limit, newest, err
}

// Clear takes the mail that a search's To, Text and ReceivedBy match out of the inbox that a caller sees. Its records stay.
func (in *Inbox) Clear(ctx context.Context, caller apps.Caller, search InboxSearch) error {
	ofStored, ofCaptured, err := in.filters(ctx, caller, search)
	if err != nil {
		return err
	}
	if in.showsCaptured(caller) {
		in.captured.Clear(ofCaptured)
	}
	return in.store.ClearInbox(ctx, ofStored)
}
