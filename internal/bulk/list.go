package bulk

import (
	"cmp"
	"context"
	"fmt"

	"mailq/internal/mail"
	"mailq/internal/sheetsafe"
)

// A ListRow is a row of a sheet that is read as a list of addresses, and not for sending.
type ListRow struct {
	Number  int
	Address mail.Address
	Cells   []string // under the headings that were asked for; empty where there is no such column
	Fault   error    // why it has no address

	typed string
}

// Rejected says that the row was not taken, and why.
func (r ListRow) Rejected(cause error) Rejection {
	return Rejection{Row: r.Number, Address: cmp.Or(r.Address.Spec, fmt.Sprintf("%.300s", r.typed)), Cause: cause.Error()}
}

// ReadList visits the rows of an upload, which may be in any format that a job's file may.
func (j *Jobs) ReadList(ctx context.Context, u Upload, headings []string, visit func(ListRow) error) error {
	if err := j.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.readers.Release(1)
	s, err := openSheet(ctx, j.uploaded(u))
	if err != nil {
		return err
	}
	defer s.close()
	found, err := mapColumns(s, nil, &wording{uses: headings})
	if err != nil {
		return err
	}
	columns := make([]int, len(headings))
	for i, heading := range headings {
		columns[i] = append(columnsNamed(s.header, nameKey(heading)), -1)[0]
	}
	return s.each(ctx, func(r row) error {
		for i, cell := range r.cells {
			r.cells[i] = sheetsafe.Text(cell) // it may be one of mailq's own exports
		}
		listed := ListRow{Number: r.number, Cells: make([]string, len(columns)), typed: r.cell(found.to)}
		for i, column := range columns {
			listed.Cells[i] = r.cell(column)
		}
		listed.Address, listed.Fault = r.address(found.to)
		listed.Fault = cmp.Or(listed.Fault, s.fault(r))
		return visit(listed)
	})
}
