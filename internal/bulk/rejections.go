package bulk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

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

// WriteRejections writes all of a job's rejected rows as CSV.
func (j *Jobs) WriteRejections(ctx context.Context, job Job, w io.Writer) error {
	file := sheetsafe.NewWriter(w, "row", "address", "cause")
	err := j.eachRejection(ctx, job.ID, func(r Rejection) error { return file.Write(rowName(job.Sheets, r.Row), r.Address, r.Cause) })
	if err != nil {
		return err
	}
	return file.Flush()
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

// WriteLeftOut writes as CSV the rows of an upload that would get no mail, with all their cells, to be mended and
// uploaded again.
func (j *Jobs) WriteLeftOut(ctx context.Context, u Upload, w io.Writer) error {
	return j.writeLeftOut(ctx, j.uploaded(u), w)
}

// writeLeftOut makes the whole file first, so that a slow client holds up no other upload.
func (j *Jobs) writeLeftOut(ctx context.Context, file source, w io.Writer) error {
	spool, err := budget.NewTempFile()
	if err != nil {
		return err
	}
	defer spool.Close()
	var out *sheetsafe.Writer
	_, err = j.preview(ctx, file, func(m *merge, o checkedRow) error {
		if out == nil {
			out = sheetsafe.NewWriter(spool, append([]string{"Left out because", "Original row"}, m.Header...)...)
		}
		if o.rejection == nil {
			return nil
		}
		padding := make([]string, max(len(m.Header)-len(o.Cells), 0))
		return out.Write(slices.Concat([]string{o.rejection.Cause, rowName(m.Parts, o.Number)}, o.Cells, padding)...)
	})
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(spool, 0, math.MaxInt64))
	return err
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
