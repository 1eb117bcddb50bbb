package bulk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/intake"
	"mailq/internal/mail"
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
func (j *Jobs) NewDraft(ctx context.Context, u Upload, typed map[string]string) (queue.ID, error) {
	open := func() source { return j.uploaded(u) }
	info, err := j.sheetInfo(ctx, open)
	if err != nil && info.Encodings != nil {
		u.Charset = info.Encodings[0].Charset
		info, err = j.sheetInfo(ctx, open)
	}
	if err != nil {
		return 0, err
	}
	if info.hasRivals {
		u.ToColumn = info.ToColumn
	}
	stored := instructions{Options: u.Options, Placeholders: true, Typed: typed}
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

// A Review is a draft's Preview, and one of its rows in full.
type Review struct {
	Preview
	Sheets []string // if there are several
	// Shown is the first row from the wanted one on, or else the last. Unless it has a Subject, Why says why it gets no mail.
	Shown                  Sample
	Why                    string
	Previous, Number, Next int
	Test                   bool
	ScheduledAt            time.Time
	// Earlier is the last job with the same rows and message, if there is one.
	Earlier *Job
	// Digest changes with anything that would change the mail.
	Digest string

	job    Job
	stored instructions
}

// Review shows the first row that gets mail, if wanted is zero.
func (j *Jobs) Review(ctx context.Context, d Draft, wanted int) (r Review, err error) {
	r.job, r.stored = Job{ID: d.ID, Owner: d.Caller.App(), Status: Waiting}, d.instructions()
	var shown checkedRow
	var from *merge
	found, rows := false, newRowDigest()
	r.Preview, err = j.preview(ctx, j.drafted(ctx, d), func(m *merge, o checkedRow) error {
		if rows.add(o.Row); o.message != nil {
			r.ScheduledAt = o.message.ScheduledAt
		}
		if found {
			r.Next = cmp.Or(r.Next, o.Number)
		} else {
			from, r.Previous, shown = m, shown.Number, o
			found = wanted > 0 && o.Number >= wanted || wanted == 0 && o.rejection == nil
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	if r.Number = shown.Number; shown.rejection == nil {
		r.Shown, err = from.sample(shown)
	} else {
		left := placed(from.Parts, *shown.rejection)
		r.Shown, r.Why = Sample{Sheet: left.Sheet, Row: left.Row, To: left.Address}, left.Cause
	}
	from.describe(&r.job, &r.stored)
	r.job.Rows, r.job.Fingerprint = r.Rows, rows.with(d.Options)
	r.Sheets, r.Test, r.Digest = from.Parts, from.test, fmt.Sprintf("%.12x", sha256.Sum256(append(r.stored.marshal(), r.job.Owner...)))
	r.Earlier, err = j.earlier(ctx, r.job, err)
	return r, err
}

func (j *Jobs) earlier(ctx context.Context, job Job, failure error) (*Job, error) {
	earlier, err := j.store.BulkLike(ctx, job)
	if failure != nil || errors.Is(err, queue.ErrNotFound) {
		return nil, failure
	}
	return &earlier, err
}

// StartDraft puts in line what was reviewed, or returns ErrChanged.
func (j *Jobs) StartDraft(ctx context.Context, d Draft, r Review) error {
	defer j.wakeUp()
	r.stored.Typed = nil
	return j.store.ReviseBulk(ctx, r.job, d.revision, r.stored.marshal())
}

// LeftOutOfDraft is LeftOut for a draft.
func (j *Jobs) LeftOutOfDraft(ctx context.Context, d Draft, take func(io.Reader) error) error {
	return j.leftOut(ctx, j.drafted(ctx, d), take)
}

// RenderRow returns the mail of one row of a draft.
func (j *Jobs) RenderRow(ctx context.Context, d Draft, number int) (mail.Content, error) {
	message, err := j.rowMessage(ctx, d, number, "")
	if err != nil {
		return mail.Content{}, err
	}
	return message.Content()
}

// SendTest sends one row's mail to somebody else, at once. Its unsubscribe link is theirs.
func (j *Jobs) SendTest(ctx context.Context, d Draft, number int, to string) (queue.ID, error) {
	address, err := mail.ParseAddress(to)
	if err != nil {
		return 0, input.Invalidf("%v", err)
	}
	message, err := j.rowMessage(ctx, d, number, address.String())
	if err != nil {
		return 0, err
	}
	message.Priority, message.ScheduledAt = mail.Normal, time.Time{}
	receipt, err := j.queue.Enqueue(ctx, queue.Request{Drafts: []queue.Draft{message.Draft()}})
	if err != nil {
		return 0, err
	}
	return receipt.IDs[0], nil
}

// rowMessage goes to the row's own address, unless it is given another.
func (j *Jobs) rowMessage(ctx context.Context, d Draft, number int, to string) (message *intake.Admitted, err error) {
	err = j.inspect(ctx, j.drafted(ctx, d), func(m *merge, r sheet.Row) (err error) {
		if r.Number < number {
			return nil
		}
		if message, _ = m.message(r); message != nil && to != "" {
			m.email.To[0] = to
			message, err = j.intake.Admit(m.caller, m.email)
		}
		return cmp.Or(err, io.EOF)
	})
	if err == nil && message == nil {
		err = input.Invalidf("this row gets no mail")
	}
	return message, err
}

// Check refuses whatever would be wrong with every row of a draft.
func (j *Jobs) Check(ctx context.Context, d Draft) error {
	return j.inspect(ctx, j.drafted(ctx, d), func(*merge, sheet.Row) error { return io.EOF })
}
