package bulk

import (
	"context"
	"fmt"
	"io"
	"strings"

	"mailq/internal/sheet"
)

const shownRows = 5

// A SheetInfo is how a draft's file is read, and the other ways that it could be.
type SheetInfo struct {
	Sheet     string
	Sheets    []string // all that have addresses, if there are several
	ToColumn  string
	Headings  []Heading
	First     [][]string       // rows, each as wide as Headings
	Encodings []sheet.Encoding // nil unless it is text that is not Unicode

	ambiguous bool // several columns could hold the address
}

// A Heading is a column as a person picks it.
type Heading struct {
	Text        string
	Name        string // for Options: Text, unless another column has that too
	Placeholder string // empty if it has no name of its own
}

// SheetInfo returns what it has found so far with its error.
func (j *Jobs) SheetInfo(ctx context.Context, d Draft) (SheetInfo, error) {
	return j.sheetInfo(ctx, func() source { return j.drafted(ctx, d) })
}

func (j *Jobs) sheetInfo(ctx context.Context, open func() source) (v SheetInfo, err error) {
	file := open()
	file.findOthers = true
	err = j.inspectSheet(ctx, file, func(s *sheet.Sheet, r sheet.Row) error {
		if s.Count == 1 {
			v.Sheet, v.Sheets, v.Headings, v.ambiguous = s.Name, s.Lists, headingsOf(s.Header), len(s.AddressColumns) > 1
			v.ToColumn = v.Headings[s.AddressColumns[0]].Name
		}
		if r.TakenForHeader { // it is shown as the header
			return nil
		}
		if len(v.First) < shownRows {
			cells := make([]string, len(s.Header))
			for i := range cells {
				cells[i] = fmt.Sprintf("%.80s", r.Cell(i))
			}
			v.First = append(v.First, cells)
		} else if s.Name != "" { // a workbook has been checked to its end
			return io.EOF
		}
		return nil
	})
	if !file.RowsOnly && (file.Charset != "" || sheet.IsEncodingFault(err)) {
		v.Encodings = sheet.EncodingsOf(open().content)
	}
	return v, err
}

func headingsOf(header []string) []Heading {
	headings, count := make([]Heading, len(header)), map[string]int{"": 1}
	for _, text := range header {
		count[sheet.NameKey(text)]++
	}
	for i, text := range header {
		headings[i] = (Heading{text, text, placeholderFor(text)})
		if count[sheet.NameKey(text)] > 1 {
			headings[i] = Heading{Text: strings.TrimPrefix(text+", "+sheet.LabelOf(i), ", "), Name: sheet.LabelOf(i)}
		}
	}
	return headings
}
