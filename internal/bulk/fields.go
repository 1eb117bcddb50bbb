package bulk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"mailq/internal/mail"
	"mailq/internal/sheet"
)

// A Field is a variable of a draft's message.
type Field struct {
	Variable string
	Column   string // a Heading's Name, or empty
	Example  string // from the first row
	Guessed  bool
	Required bool
	IsNumber bool
}

// Fields says which column fills each variable, whatever else is still wrong with the draft.
func (j *Jobs) Fields(ctx context.Context, d Draft) (fields []Field, headings []Heading, err error) {
	file := j.drafted(ctx, d)
	w, err := j.wordingOf(file)
	if err != nil {
		return nil, nil, err
	}
	w.provide(mail.UnsubscribeVariable)
	err = j.inspectSheet(ctx, file, func(s *sheet.Sheet, r sheet.Row) error {
		if r.TakenForHeader {
			return nil
		}
		headings = headingsOf(s.Header)
		c, _ := mapColumns(s, d.Columns, w) // its errors are what the person is here to mend
		for _, name := range w.uses {
			f := Field{Variable: name, Required: slices.Contains(w.required, name), IsNumber: slices.Contains(w.numbers, name)}
			if column, found := c.filling(name); found {
				f.Column, f.Example, f.Guessed = headings[column.index].Name, fmt.Sprintf("%.80s", r.Cell(column.index)), column.Guessed
			}
			fields = append(fields, f)
		}
		return io.EOF
	})
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(rank(a), rank(b)) })
	return fields, headings, err
}

// CheckWording refuses a draft's message that cannot be read, or that names a column in a way that is not filled in.
func (j *Jobs) CheckWording(ctx context.Context, d Draft) error {
	file := j.drafted(ctx, d)
	w, err := j.wordingOf(file)
	if err != nil {
		return err
	}
	return j.inspectSheet(ctx, file, func(s *sheet.Sheet, _ sheet.Row) error { return cmp.Or(w.checkFixed(s.Header), io.EOF) })
}

// rank puts first what still needs a column, and last what may do without.
func rank(f Field) int {
	switch {
	case f.Column != "":
		return 1
	case f.Required:
		return 0
	}
	return 2
}
