package bulk

import (
	"cmp"
	"context"
	"slices"

	"mailq/internal/intake"
	"mailq/internal/sheet"
)

const previewEmails, previewProblems = 3, 100

// A Preview is what a job would do.
type Preview struct {
	Sheet       string      `json:"sheet,omitempty"`
	OtherSheets []string    `json:"other_sheets"` // that have addresses, and get no mail
	ToColumn    string      `json:"to_column"`
	Columns     []Column    `json:"columns"`
	Unfilled    []string    `json:"unfilled"` // variables that no column fills
	Rows        int         `json:"rows"`
	Accepted    int         `json:"accepted"`
	Rejected    int         `json:"rejected"`
	Suppressed  int         `json:"suppressed"` // of Accepted, as things stand
	Emails      []Sample    `json:"emails"`     // the first few
	Problems    []Rejection `json:"problems"`   // likewise
}

// A Sample is one row's mail, rendered.
type Sample struct {
	Sheet   string `json:"sheet,omitempty"`
	Row     int    `json:"row"`
	From    string `json:"from"`
	To      string `json:"to"`
	Subject string `json:"subject"`
	HTML    string `json:"html"`
	Text    string `json:"text"`
}

// A checkedRow is a row, and what would become of it.
type checkedRow struct {
	sheet.Row
	message    *intake.Admitted // nil if it is rejected
	rejection  *Rejection       // also if it is suppressed
	suppressed bool
}

const causeSuppressed = "the address has unsubscribed, has bounced or is blocked"

// Preview checks every row as a job would, and stores nothing.
func (j *Jobs) Preview(ctx context.Context, u Upload) (Preview, error) {
	return j.preview(ctx, j.uploaded(u), func(*merge, checkedRow) error { return nil })
}

func (j *Jobs) preview(ctx context.Context, file source, visit func(*merge, checkedRow) error) (Preview, error) {
	p := Preview{Emails: []Sample{}, Problems: []Rejection{}}
	file.findOthers = true
	err := j.inspect(ctx, file, func(m *merge, r sheet.Row) (err error) {
		if p.Rows = m.Count; p.Rows == 1 {
			p.Sheet, p.OtherSheets, p.ToColumn = m.Name, append([]string{}, m.Others...), sheet.HeadingOf(m.Header, m.to)
			p.Columns, p.Unfilled = slices.Clone(m.variables), m.unfilled(m.uses)
		}
		o := checkedRow{Row: r}
		if o.message, o.rejection = m.message(r); o.message != nil {
			to := o.message.Recipients[0]
			if o.suppressed, err = j.queue.SuppressesBulk(ctx, m.caller.App(), to, o.message.Topic); err != nil {
				return err
			} else if o.suppressed {
				o.rejection = &Rejection{Row: r.Number, Address: to, Cause: causeSuppressed}
			}
		}
		return cmp.Or(p.add(m, o), visit(m, o))
	})
	return p, err
}

func (p *Preview) add(m *merge, o checkedRow) error {
	if o.message == nil {
		if p.Rejected++; p.Rejected <= previewProblems {
			p.Problems = append(p.Problems, placed(m.Parts, *o.rejection))
		}
		return nil
	}
	p.Accepted++
	if o.suppressed {
		p.Suppressed++
	}
	for i, column := range p.Columns {
		if o.Cell(column.index) == "" {
			p.Columns[i].Empty++
		}
	}
	if p.Accepted > previewEmails {
		return nil
	}
	sample, err := m.sample(o)
	p.Emails = append(p.Emails, sample)
	return err
}

func (m *merge) sample(o checkedRow) (Sample, error) {
	content, err := o.message.Content()
	tab, number := sheet.Place(m.Parts, o.Number)
	return Sample{tab, number, o.message.From, o.message.To[0], o.message.Subject, content.HTML, content.Text}, err
}
