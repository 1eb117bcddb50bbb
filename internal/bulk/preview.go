package bulk

import (
	"cmp"
	"context"
	"io"

	"mailq/internal/apps"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

const previewEmails, previewProblems = 3, 100

// A Preview is what a job would do.
type Preview struct {
	Sheet    string      `json:"sheet,omitempty"`
	ToColumn string      `json:"to_column"`
	Columns  []Column    `json:"columns"`
	Rows     int         `json:"rows"`
	Accepted int         `json:"accepted"`
	Rejected int         `json:"rejected"`
	Emails   []Sample    `json:"emails"`   // the first few
	Problems []Rejection `json:"problems"` // likewise
}

// A Sample is one row's mail, rendered.
type Sample struct {
	Row     int    `json:"row"`
	From    string `json:"from"`
	To      string `json:"to"`
	Subject string `json:"subject"`
	HTML    string `json:"html"`
	Text    string `json:"text"`
}

// Preview checks every row as a job would, and stores nothing.
func (j *Jobs) Preview(ctx context.Context, u Upload) (Preview, error) {
	return j.preview(ctx, j.uploaded(u))
}

// PreviewStaged is Preview for a job that waits for Start.
func (j *Jobs) PreviewStaged(ctx context.Context, caller apps.Caller, id queue.ID) (Preview, error) {
	file, err := j.stored(ctx, caller, id, j.queue.Now())
	if err != nil {
		return Preview{}, err
	}
	return j.preview(ctx, file)
}

func (j *Jobs) preview(ctx context.Context, file source) (Preview, error) {
	p := Preview{Emails: []Sample{}, Problems: []Rejection{}}
	err := j.inspect(ctx, file, func(m *merge, r row) error {
		p.Sheet, p.ToColumn, p.Columns, p.Rows = m.name, m.header[m.to], m.variables, m.rows
		message, rejection := m.message(r)
		if rejection != nil {
			if p.Rejected++; p.Rejected <= previewProblems {
				p.Problems = append(p.Problems, *rejection)
			}
			return nil
		}
		if p.Accepted++; p.Accepted > previewEmails {
			return nil
		}
		content, err := message.Content()
		p.Emails = append(p.Emails, Sample{r.number, message.From, message.To[0], message.Subject, content.HTML, content.Text})
		return err
	})
	return p, err
}

// RenderStaged returns the mail of one row of a job that waits for Start.
func (j *Jobs) RenderStaged(ctx context.Context, caller apps.Caller, id queue.ID, number int) (mail.Content, error) {
	file, err := j.stored(ctx, caller, id, j.queue.Now())
	if err != nil {
		return mail.Content{}, err
	}
	var message *intake.Admitted
	err = j.inspect(ctx, file, func(m *merge, r row) error {
		if r.number < number {
			return nil
		}
		message, _ = m.message(r)
		return io.EOF
	})
	if err != nil || message == nil {
		return mail.Content{}, cmp.Or(err, queue.ErrNotFound)
	}
	return message.Content()
}
