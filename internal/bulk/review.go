package bulk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"mailq/internal/input"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/sheet"
)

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
		rows.add(o.Row)
		if o.message != nil {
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
	r.Number = shown.Number
	if shown.rejection == nil {
		if r.Shown, err = from.sample(shown); err != nil {
			return r, err
		}
	} else {
		left := placed(from.Parts, *shown.rejection)
		r.Shown, r.Why = Sample{Sheet: left.Sheet, Row: left.Row, To: left.Address}, left.Cause
	}
	from.describe(&r.job, &r.stored)
	r.job.Rows, r.job.Fingerprint = r.Rows, rows.with(d.Options)
	r.Sheets, r.Test, r.Digest = from.Parts, from.test, fmt.Sprintf("%.12x", sha256.Sum256(append(r.stored.marshal(), r.job.Owner...)))
	earlier, err := j.store.BulkLike(ctx, r.job)
	if errors.Is(err, queue.ErrNotFound) {
		return r, nil
	}
	r.Earlier = &earlier
	return r, err
}

// StartDraft starts the job as it was reviewed, or returns ErrChanged.
func (j *Jobs) StartDraft(ctx context.Context, d Draft, r Review) error {
	defer j.wakeUp()
	r.stored.Typed = nil
	return j.store.ReviseBulk(ctx, r.job, d.revision, r.stored.marshal())
}

// WriteLeftOutOfDraft is WriteLeftOut for a draft.
func (j *Jobs) WriteLeftOutOfDraft(ctx context.Context, d Draft, w io.Writer) error {
	return j.writeLeftOut(ctx, j.drafted(ctx, d), w)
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
	return j.intake.Enqueue(ctx, message, nil)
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
