package bulk

import (
	"context"
	"fmt"
	"io"
	"time"

	"mailq/internal/apps"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/store"
)

// A Draft is a file whose job a person is putting together, step by step.
type Draft struct {
	ID   queue.ID
	Name string // the file's
	// Caller acts for the app that is to send it.
	Caller apps.Caller
	Options
	// Typed is what its forms held, from which the pages make Options.
	Typed map[string]string

	rowsOnly bool
	revision store.BulkRevision
}

// NewDraft stores an upload that has addresses. It makes a first choice of encoding and address column, if the file
// leaves them open.
func (j *Jobs) NewDraft(ctx context.Context, u Upload) (queue.ID, error) {
	open := func() source { return j.uploaded(u) }
	info, err := j.sheetInfo(ctx, open)
	if err != nil && info.Encodings != nil {
		u.Charset = info.Encodings[0].Charset
		info, err = j.sheetInfo(ctx, open)
	}
	if err != nil {
		return 0, err
	}
	if info.ambiguous {
		u.ToColumn = info.ToColumn
	}
	stored := instructions{Options: u.Options, Placeholders: true}
	return j.store.StageBulk(ctx, Job{Owner: u.Caller.App(), Name: fmt.Sprintf("%.200s", u.Name)}, stored.marshal(), u.content())
}

// Drafts lists those that the caller sees, newest first.
func (j *Jobs) Drafts(ctx context.Context, caller apps.Caller, limit int) ([]Job, error) {
	f, err := caller.Narrow(queue.Filter{})
	if err != nil {
		return nil, err
	}
	return j.store.StagedBulk(ctx, f.Owner, limit)
}

// Draft takes the caller as ActFor gives it. It returns queue.ErrNotFound once the job has been started.
func (j *Jobs) Draft(ctx context.Context, caller apps.Caller, id queue.ID) (Draft, error) {
	file, err := j.stored(ctx, caller, id, time.Time{})
	if err == nil && !file.stored.Staged {
		err = queue.ErrNotFound
	}
	if file.Typed == nil {
		file.Typed = map[string]string{}
	}
	return Draft{id, file.stored.Name, caller, file.Options, file.Typed, file.RowsOnly, file.stored}, err
}

func (d Draft) instructions() instructions {
	return instructions{Options: d.Options, Placeholders: true, Typed: d.Typed, RowsOnly: d.rowsOnly}
}

func (j *Jobs) drafted(ctx context.Context, d Draft) source {
	return source{instructions: d.instructions(), caller: d.Caller, content: j.store.BulkFile(ctx, d.ID), uploadedAt: j.queue.Now()}
}

// ErrChanged means that a draft is no longer as it was read.
var ErrChanged = store.ErrBulkChanged

// Save keeps a draft's changes, and keeps the draft for another day.
func (j *Jobs) Save(ctx context.Context, d Draft) error {
	return j.store.ReviseBulk(ctx, Job{ID: d.ID, Owner: d.Caller.App(), Status: store.BulkStaged}, d.revision, d.instructions().marshal())
}

// Check refuses whatever would be wrong with every row of a draft.
func (j *Jobs) Check(ctx context.Context, d Draft) error {
	return j.inspect(ctx, j.drafted(ctx, d), func(*merge, sheet.Row) error { return io.EOF })
}
