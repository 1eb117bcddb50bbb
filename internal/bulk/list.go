package bulk

import (
	"cmp"
	"context"

	"mailq/internal/mail"
	"mailq/internal/sheet"
	"mailq/internal/sheetsafe"
)

// A ListRow is a row of a sheet that is read as a list of addresses, and not for sending.
type ListRow struct {
	Address mail.Address
	Cells   []string // under the headings that were asked for; empty where there is no such column
	Fault   error    // why it has no address

	source sheet.Row
	to     int
}

// Rejected says that the row was not taken, and why.
func (r ListRow) Rejected(cause error) Rejection {
	return *rejectionOf(r.source, r.to, r.Address, cause)
}

// ReadList visits the rows of an upload, which may be in any format that a job's file may.
func (j *Jobs) ReadList(ctx context.Context, u Upload, headings []string, visit func(ListRow) error) error {
	var found columns
	var wanted []int
	return j.inspectSheet(ctx, j.uploaded(u), func(s *sheet.Sheet, r sheet.Row) (err error) {
		if s.Count == 1 {
			if found, err = mapColumns(s, nil, &wording{uses: headings}); err != nil {
				return err
			}
			for _, heading := range headings {
				wanted = append(wanted, append(sheet.ColumnsNamed(s.Header, sheet.NameKey(heading)), -1)[0])
			}
		}
		if r.TakenForHeader && s.HeaderIsSure {
			return nil
		}
		for i, cell := range r.Cells {
			r.Cells[i] = sheetsafe.Text(cell) // it may be one of mailq's own exports
		}
		listed := ListRow{Cells: make([]string, len(wanted)), source: r, to: found.to}
		for i, column := range wanted {
			listed.Cells[i] = r.Cell(column)
		}
		listed.Address, listed.Fault = r.Address(found.to)
		listed.Fault = cmp.Or(listed.Fault, s.Fault(r))
		return visit(listed)
	})
}
