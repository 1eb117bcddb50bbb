package bulk

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/store"
)

// A source is a file that can be read once, from an upload or from the store.
type source struct {
	instructions
	caller     apps.Caller
	content    io.Reader
	uploadedAt time.Time
	stored     store.BulkRevision
	checked    bool // against the limits, as a file is before its job starts
	findOthers bool // sheets that have addresses
}

func (j *Jobs) uploaded(u Upload) source {
	return source{instructions: instructions{Options: u.Options, Placeholders: true}, caller: u.Caller, content: u.content(), uploadedAt: j.queue.Now()}
}

func (j *Jobs) stored(ctx context.Context, caller apps.Caller, id queue.ID, uploadedAt time.Time) (s source, err error) {
	s = source{caller: caller, content: j.store.BulkFile(ctx, id), uploadedAt: uploadedAt}
	var encoded []byte
	if encoded, s.stored, err = j.store.BulkInstructions(ctx, id); err == nil && json.Unmarshal(encoded, &s.instructions) != nil {
		err = input.Invalidf("the stored job is damaged")
	}
	s.checked = !s.stored.Staged
	return s, err
}

// open returns the file's sheet, which the caller closes.
func (file source) open(ctx context.Context) (*sheet.Sheet, error) {
	if file.RowsOnly {
		return sheet.OpenRowFile(file.content, file.ToColumn)
	}
	return sheet.Open(ctx, file.content, sheet.Options{
		Charset: file.Charset, Sheet: file.Sheet, ToColumn: file.ToColumn, Checked: file.checked, FindOthers: file.findOthers,
	})
}

// walk visits the rows below the header.
func (j *Jobs) walk(ctx context.Context, file source, visit func(*merge, sheet.Row) error) error {
	m, err := j.openMerge(ctx, file)
	if err != nil {
		return err
	}
	defer m.Close()
	return m.Each(ctx, func(r sheet.Row) error { return visit(m, r) })
}

// inspect is walk for a request. It waits while maxReaders others are reading. A visit ends it early with io.EOF.
func (j *Jobs) inspect(ctx context.Context, file source, visit func(*merge, sheet.Row) error) error {
	if err := j.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.readers.Release(1)
	return j.walk(ctx, file, visit)
}

// inspectSheet is inspect without the message.
func (j *Jobs) inspectSheet(ctx context.Context, file source, visit func(*sheet.Sheet, sheet.Row) error) error {
	if err := j.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.readers.Release(1)
	s, err := file.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Each(ctx, func(r sheet.Row) error { return visit(s, r) })
}
