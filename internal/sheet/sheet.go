// Package sheet reads a list of people from a CSV, TSV or XLSX file, as people save them: it finds the header, and the
// column of addresses. A fault in the file is an *input.Error.
package sheet

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode"

	"mailq/internal/input"
	"mailq/internal/sheet/xlsx"
)

// Options say how to read a file. Their zero value suits most.
type Options struct {
	Charset  string // of a text
	Sheet    string // of a workbook, or All
	ToColumn string // the address column's heading or label

	Checked    bool // the file has been held to the limits before
	FindOthers bool // fill in Lists and Others
}

// A Sheet is a header and the rows below it, whatever the file's format.
type Sheet struct {
	Name           string // in its workbook; empty for text
	Header         []string
	AddressColumns []int    // the likeliest, and any that are as likely
	Parts          []string // nil unless it is several sheets, read as one
	// Lists are the workbook's sheets that have addresses, and Others those of them that this one leaves out.
	Lists, Others []string
	Count         int // of the rows that have been handed out
	// HeaderIsSure is set by a caller that knows the header for one, and so wants no row that was TakenForHeader.
	HeaderIsSure bool
	Close        func()

	read         func() (Row, error)
	ahead        []Row // read while looking for the header
	hasAddresses bool  // among its first rows
}

// Open tells the format by the content, since names lie. The caller closes the sheet.
func Open(ctx context.Context, content io.Reader, options Options) (*Sheet, error) {
	buffered := bufio.NewReaderSize(content, headBytes)
	switch head, err := buffered.Peek(512); {
	case err != nil && !isEnd(err):
		return nil, err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return openWorkbook(ctx, buffered, options)
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, input.Invalidf("file: it is an old XLS workbook or other Office file, or has a password: save it as XLSX without one, or as CSV UTF-8")
	case otherKind(head) != "":
		return nil, errNoSheet(otherKind(head))
	}
	return openText(buffered, options)
}

// next returns the next row that is not empty, or io.EOF.
func (s *Sheet) next() (r Row, err error) {
	if len(s.ahead) > 0 {
		r, s.ahead = s.ahead[0], s.ahead[1:]
	} else if r, err = s.nextFilled(); isEnd(err) && s.Count == 0 {
		return r, input.Invalidf("file: it has no rows below its header")
	} else if err != nil {
		return r, err
	}
	if r.TakenForHeader && s.HeaderIsSure {
		return s.next()
	}
	if s.Count++; s.Count > xlsx.MaxRows {
		return r, xlsx.ErrTooManyRows()
	}
	return r, nil
}

// Each visits the rows below the header. A visit ends it early with io.EOF.
func (s *Sheet) Each(ctx context.Context, visit func(Row) error) error {
	for ctx.Err() == nil {
		r, err := s.next()
		if err == nil {
			err = visit(r)
		}
		if isEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Fault says why a row cannot be taken, whatever its cells hold.
func (s *Sheet) Fault(r Row) error {
	switch {
	case r.Hidden:
		return errors.New("the row is hidden, or filtered out")
	case r.Stray:
		return errors.New("the row is above the header: move the headings to the top")
	case s.Name == "" && len(r.Cells) > len(s.Header) && Filled(r.Cells[len(s.Header):]) > 0:
		return errors.New("the row has more cells than the header: put quotes around a cell that holds the separator")
	}
	return nil
}

func (s *Sheet) nextFilled() (Row, error) {
	for {
		r, err := s.read()
		if len(r.Cells) > xlsx.MaxColumns {
			return r, xlsx.ErrTooManyCells(r.Number)
		}
		for i, cell := range r.Cells {
			r.Cells[i] = cleanCell(cell)
		}
		if err != nil || r.Erased || Filled(r.Cells) > 0 {
			return r, err
		}
	}
}

// cleanCell drops what nobody sees around a value, and opens the ="007" by which exports keep leading zeros.
func cleanCell(cell string) string {
	cell = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
	if inner, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(inner, `"`) && strings.Count(inner, `"`) == 1 {
		return inner[:len(inner)-1]
	}
	return cell
}

// isEnd does not unwrap: an EOF inside another error is a broken connection to the database, not the end of a file.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // see above
