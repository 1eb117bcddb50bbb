package bulk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"mailq/internal/budget"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/sheetsafe"
)

// Rejections returns a job's first rejected rows.
func (j *Jobs) Rejections(ctx context.Context, job Job, limit int) ([]Rejection, error) {
	first, err := j.store.Rejections(ctx, job.ID, 0, limit)
	for i := range first {
		first[i] = placed(job.Sheets, first[i])
	}
	return first, err
}

// EachRejection visits all of a job's rejected rows, in order.
func (j *Jobs) EachRejection(ctx context.Context, job Job, visit func(Rejection) error) error {
	return j.eachRejection(ctx, job.ID, func(r Rejection) error { return visit(placed(job.Sheets, r)) })
}

// pageSize is how many rows are read from the database at a time.
const pageSize = 2000

func (j *Jobs) eachRejection(ctx context.Context, id queue.ID, visit func(Rejection) error) error {
	for after := 0; ; {
		page, err := j.store.Rejections(ctx, id, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, rejection := range page {
			if err := visit(rejection); err != nil {
				return err
			}
			after = rejection.Row
		}
	}
}

// LeftOut gives take a CSV file of the rows that would get no mail, with all their cells, to be mended and uploaded again.
func (j *Jobs) LeftOut(ctx context.Context, u Upload, take func(io.Reader) error) error {
	return j.leftOut(ctx, j.uploaded(u), take)
}

// leftOut makes the whole file first, so that a slow client holds up no other upload.
func (j *Jobs) leftOut(ctx context.Context, file source, take func(io.Reader) error) error {
	spool, err := budget.NewTempFile()
	if err != nil {
		return err
	}
	defer spool.Close()
	var out *sheetsafe.Writer
	_, err = j.preview(ctx, file, func(m *merge, o checkedRow) (err error) {
		if out == nil {
			out, err = sheetsafe.NewWriter(spool, append([]string{"Left out because", "Original row"}, m.Header...)...)
		}
		if err != nil || o.rejection == nil {
			return err
		}
		padding := make([]string, max(len(m.Header)-len(o.Cells), 0))
		return out.Write(append(append([]string{o.rejection.Cause, rowName(m.Parts, o.Number)}, o.Cells...), padding...)...)
	})
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return err
	}
	return take(io.NewSectionReader(spool, 0, math.MaxInt64))
}

func rowName(sheets []string, number int) string {
	return placed(sheets, Rejection{Row: number}).RowName()
}

// placed gives a rejection its sheet, and its row's number there.
func placed(sheets []string, r Rejection) Rejection {
	r.Sheet, r.Row = sheet.Place(sheets, r.Row)
	return r
}

// rejectionOf says that a row was not taken, and why. address is empty if the row's cell holds none.
func rejectionOf(r sheet.Row, addressColumn int, address mail.Address, cause error) *Rejection {
	return &Rejection{Row: r.Number, Address: cmp.Or(address.Spec, fmt.Sprintf("%.300s", r.Cell(addressColumn))), Cause: cause.Error()}
}
