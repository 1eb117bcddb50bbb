package suppress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/sheetsafe"
	"mailq/internal/store"
)

// headings are those of the columns after the address. An export of one app's list leaves out the last, so that
// another app can import it.
func headings() []string { return []string{"origin", "topic", "created_at", "source_id", "app"} }

// Export writes the matching entries as CSV, oldest first, but for those whose address has been erased.
func (l *List) Export(ctx context.Context, caller apps.Caller, f Filter, w io.Writer) error {
	const batch = 2000
	f, err := narrow(caller, MayExport, f)
	if err != nil {
		return err
	}
	l.apps.Audit(caller, apps.Exported, apps.Of("suppressions", caller.App()))
	header := append([]string{"email"}, headings()...)
	if !caller.May(apps.Oversee) {
		header = header[:len(header)-1]
	}
	file := sheetsafe.NewWriter(w, header...)
	for f.After, f.Before = 0, 1; ; { // the page before the lowest id is the oldest
		entries, more, err := l.store.Suppressions(ctx, f, batch)
		if err != nil {
			return err
		}
		for _, e := range slices.Backward(entries) {
			if e.Address == "" {
				continue
			}
			if err := file.Write(cellsOf(e)[:len(header)]...); err != nil {
				return err
			}
		}
		if !more {
			return file.Flush()
		}
		f.Before = entries[0].ID
	}
}

func cellsOf(e Entry) []string {
	var source string
	if e.Source != 0 {
		source = e.Source.String()
	}
	if sheetsafe.Text(e.Address) != e.Address { // or an import would drop its apostrophe, as one that sheetsafe had added
		e.Address = "<" + e.Address + ">"
	}
	return []string{e.Address, string(e.Origin), e.Topic, e.CreatedAt.UTC().Format(time.RFC3339Nano), source, cmp.Or(e.App, apps.AdminApp)}
}

// Imported says what became of a sheet's rows. Those that were neither added nor rejected were on the list already.
type Imported struct {
	Rows       int              `json:"rows"`
	Added      int              `json:"added"`
	Rejected   int              `json:"rejected"`
	Rejections []bulk.Rejection `json:"rejections"` // the first
}

const (
	maxRejections = 100
	// importBatch keeps each commit short, since mail waits for it.
	importBatch = 250
)

// Import adds an entry for each row of a sheet. topic is for the rows that do not say what they stop. No webhook tells of them.
func (l *List) Import(ctx context.Context, u bulk.Upload, topic string) (result Imported, err error) {
	if !u.Caller.May(MayAdd) {
		return result, apps.ErrForbidden
	}
	if topic, err = mail.ParseTopic(topic); err != nil {
		return result, err
	}
	// A file that turns out to be broken, or too long, must add nothing.
	if err := l.sheets.ReadList(ctx, u, headings(), func(bulk.ListRow) error { return nil }); err != nil {
		return result, err
	}
	var entries []Entry
	commit := func() error {
		added, _, err := l.store.Suppress(ctx, store.Suppressing{Entries: entries, IsUpload: true})
		entries = entries[:0]
		if err == nil {
			result.Added += added
		}
		return err
	}
	result.Rejections = []bulk.Rejection{}
	err = l.sheets.ReadList(ctx, u, headings(), func(r bulk.ListRow) error {
		result.Rows++
		if entry, fault := l.entryOf(u.Caller, r, topic); fault == nil {
			entries = append(entries, entry)
		} else if result.Rejected++; result.Rejected <= maxRejections {
			result.Rejections = append(result.Rejections, r.Rejected(fault))
		}
		if len(entries) < importBatch {
			return nil
		}
		return commit()
	})
	if err == nil {
		err = commit()
	}
	if result.Added > 0 {
		l.apps.Audit(u.Caller, apps.ImportedSuppressions, apps.Of(counted(result.Added), u.Caller.App()))
	}
	return result, err
}

// entryOf ignores an origin, a time or an id that it cannot read, since other services' exports have such columns.
func (l *List) entryOf(caller apps.Caller, r bulk.ListRow, topic string) (e Entry, err error) {
	if r.Fault != nil {
		return e, r.Fault
	}
	origin, ownTopic, created, source, app := queue.Origin(strings.ToLower(r.Cells[0])), r.Cells[1], r.Cells[2], r.Cells[3], r.Cells[4]
	e = Entry{Address: r.Address.Spec, Origin: queue.OriginManual}
	if slices.Contains(queue.Origins(), origin) {
		e.Origin = origin
	}
	if origin == queue.OriginManual { // as in an export, where no topic means all mail
		topic = ""
	}
	if e.Origin == queue.OriginManual || e.Origin == queue.OriginUnsubscribe {
		if e.Topic, err = mail.ParseTopic(cmp.Or(ownTopic, topic)); err != nil {
			return e, err
		}
	}
	if e.Origin == queue.OriginUnsubscribe && e.Topic == "" {
		return e, errors.New("an unsubscribe needs a topic")
	}
	if at := readTime(created); at.Unix() > 0 && at.Before(l.queue.Now()) {
		e.CreatedAt = at
	}
	if source != "" {
		e.Source, _ = queue.ParseID(source)
	}
	e.App, err = l.appNamed(caller, app)
	return e, err
}

// readTime takes the spellings of ISO 8601 that databases and spreadsheets write, in UTC unless they name an offset.
func readTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	const clock = "2006-01-02T15:04:05"
	for _, layout := range []string{time.RFC3339, clock + "Z0700", clock + "Z07", clock, time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at
		}
	}
	return time.Time{}
}

func (l *List) appNamed(caller apps.Caller, name string) (string, error) {
	switch own := appOf(caller); {
	case name == "" || name == own:
		return own, nil
	case own != EveryApp:
		return "", fmt.Errorf("the row is for the app %.70q, and this import for %q", name, own)
	case name == apps.AdminApp:
		return "", nil
	}
	if _, exists := l.apps.Current().App(name); !exists {
		return "", fmt.Errorf("there is no app %.70q", name)
	}
	return name, nil
}
