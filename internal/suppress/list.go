// Package suppress keeps the suppression list for callers: each sees and changes only what it may. The queue is what
// obeys the list.
package suppress

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// The rights to change or download the list. Any one of each will do. Looking up takes apps.LookUp.
const (
	MayAdd    = apps.Send
	MayLift   = apps.Send | apps.Retry
	MayExport = apps.Send | apps.Export
)

// EveryApp is the App of an entry that holds for all.
const EveryApp = store.EveryApp

type (
	// An Entry is a suppression.
	Entry = queue.Suppression
	// A Filter picks entries.
	Filter = queue.SuppressionFilter
)

// A List is safe for concurrent use. A fault in what a caller sent is an *input.Error.
type List struct {
	store  *store.Store
	queue  *queue.EmailQueue
	apps   *apps.Directory
	sheets *bulk.Jobs
}

// New returns the list that a queue obeys.
func New(db *store.Store, q *queue.EmailQueue, directory *apps.Directory, sheets *bulk.Jobs) *List {
	return &List{db, q, directory, sheets}
}

// narrow limits a filter to the entries that a caller sees. Those for every app are only for who sees every app.
func narrow(caller apps.Caller, right apps.Right, f Filter) (Filter, error) {
	if !caller.May(right) || f.App != nil && !caller.Sees(*f.App) {
		return f, apps.ErrForbidden
	}
	if !caller.May(apps.Oversee) {
		f.App = new(caller.App())
	}
	return f, nil
}

// appOf is whose mail the entries that a caller adds hold for.
func appOf(caller apps.Caller) string {
	if caller.May(apps.Oversee) {
		return EveryApp
	}
	return caller.App()
}

// Find returns up to limit entries, newest first, and whether there are more in the direction of the paging.
func (l *List) Find(ctx context.Context, caller apps.Caller, f Filter, limit int) ([]Entry, bool, error) {
	f, err := narrow(caller, apps.LookUp, f)
	if err != nil {
		return nil, false, err
	}
	return l.store.Suppressions(ctx, f, limit)
}

// Count returns how many entries match, but stops at limit.
func (l *List) Count(ctx context.Context, caller apps.Caller, f Filter, limit int) (int, error) {
	f, err := narrow(caller, apps.LookUp, f)
	if err != nil {
		return 0, err
	}
	return l.store.CountSuppressions(ctx, f, limit)
}

// Add keeps all mail from some addresses, or that of one topic. It returns their entries' ids, and how many are new.
func (l *List) Add(ctx context.Context, caller apps.Caller, topic string, addresses ...mail.Address) (ids []queue.ID, added int, err error) {
	if !caller.May(MayAdd) {
		return nil, 0, apps.ErrForbidden
	}
	if topic, err = mail.ParseTopic(topic); err != nil {
		return nil, 0, err
	}
	entries := make([]Entry, len(addresses))
	for i, address := range addresses {
		entries[i] = Entry{App: appOf(caller), Address: address.Spec, Origin: queue.OriginManual, Topic: topic}
	}
	if added, err = l.queue.Suppress(ctx, entries); err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	if added > 0 {
		l.audit(caller, apps.AddedSuppressions, entries)
	}
	return ids, added, nil
}

// Lift ends the entries that match any of some filters, each of which names an id or an address, and returns them.
func (l *List) Lift(caller apps.Caller, filters ...Filter) (lifted []Entry, err error) {
	for i, f := range filters {
		if f.ID == 0 && f.Address == "" {
			return nil, input.Missingf("say whose suppression to lift")
		}
		if filters[i], err = narrow(caller, MayLift, f); err != nil {
			return nil, err
		}
	}
	if lifted, err = l.store.Lift(filters...); err == nil && len(lifted) > 0 {
		l.audit(caller, apps.LiftedSuppressions, lifted)
	}
	return lifted, err
}

func (l *List) audit(caller apps.Caller, action apps.Action, entries []Entry) {
	target := apps.Of(counted(len(entries)), caller.App())
	if first := entries[0]; len(entries) == 1 && first.App == EveryApp {
		target = fmt.Sprintf("%s (%s) of every app", first.ID, first.Origin)
	} else if len(entries) == 1 {
		target = apps.Of(fmt.Sprintf("%s (%s)", first.ID, first.Origin), first.App)
	}
	l.apps.Audit(caller, action, target)
}

func counted(n int) string { return english.Plural(n, "suppression", "") }
