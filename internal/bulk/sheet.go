package bulk

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"mailq/internal/input"
	"mailq/internal/mail"
)

const (
	maxColumns = 16_384 // as in Excel
	maxRows    = 1_000_000
	// headerSearch is how many rows that are not empty are searched for the header.
	headerSearch = 50
)

type row struct {
	number int // as a spreadsheet shows it
	cells  []string
	hidden bool
	erased bool // and so without cells
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func (r row) address(column int) (mail.Address, error) {
	if r.erased {
		return mail.Address{}, errErased
	}
	cell := r.cell(column)
	if cell == "" {
		return mail.Address{}, errors.New("the address is empty")
	}
	return mail.ParseAddress(strings.TrimPrefix(cell, "mailto:"))
}

// A sheet is a header and the rows below it, whatever the file's format.
type sheet struct {
	name   string // in its workbook; empty for text
	header []string
	read   func() (row, error)
	close  func()
	ahead  []row // read while looking for the header
	rows   int   // handed out so far
}

// openSheet tells the format by the content, since names lie. The caller closes the sheet.
func openSheet(ctx context.Context, file source) (*sheet, error) {
	if file.RowsOnly {
		return openRowFile(file.content)
	}
	buffered := bufio.NewReaderSize(file.content, headBytes)
	switch magic, err := buffered.Peek(4); {
	case err != nil && !isEnd(err):
		return nil, err
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		return openWorkbook(ctx, buffered, file.Options, file.checked)
	case bytes.Equal(magic, []byte("\xd0\xcf\x11\xe0")):
		return nil, input.Invalidf("file: it is an old XLS workbook, or has a password: save it as XLSX without one, or as CSV UTF-8")
	}
	return openText(buffered, file.Options)
}

// findHeader takes the widest row that names an address column, above that column's first address. So a title may say "Email".
func (s *sheet) findHeader(toColumn string) error {
	var widest []string
	column := -1
	for range headerSearch {
		r, err := s.nextFilled()
		if isEnd(err) {
			break
		} else if err != nil {
			return err
		}
		s.ahead = append(s.ahead, r)
		if isAddress(r.cell(column)) {
			break
		}
		if found := addressColumns(r.cells, toColumn); found != nil && filled(r.cells) > filled(s.header) && !slices.ContainsFunc(r.cells, isAddress) {
			s.header, s.ahead, column = r.cells, nil, found[0]
		}
		if filled(r.cells) > filled(widest) {
			widest = r.cells
		}
	}
	switch seen := strings.Join(widest, ", "); {
	case s.header != nil:
		return nil
	case widest == nil:
		return input.Invalidf("file: it is empty")
	case toColumn != "":
		return input.Invalidf("to_column: no column is named %.60q among %.300q", toColumn, seen)
	default:
		return input.Invalidf(`file: it has no address column among %.300q: head one "email", or name it in to_column`, seen)
	}
}

func isAddress(cell string) bool {
	_, err := mail.ParseAddress(cell)
	return err == nil
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// next returns the next row that is not empty, or io.EOF.
func (s *sheet) next() (r row, err error) {
	if len(s.ahead) > 0 {
		r, s.ahead = s.ahead[0], s.ahead[1:]
	} else if r, err = s.nextFilled(); isEnd(err) && s.rows == 0 {
		return r, input.Invalidf("file: it has no rows below its header")
	} else if err != nil {
		return r, err
	}
	if s.rows++; s.rows > maxRows {
		return r, errTooManyRows()
	}
	return r, nil
}

// each visits the rows below the header. A visit ends it early with io.EOF.
func (s *sheet) each(ctx context.Context, visit func(row) error) error {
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

// fault says why a row cannot be taken, whatever its cells hold.
func (s *sheet) fault(r row) error {
	switch {
	case r.hidden:
		return errors.New("the row is hidden, or filtered out")
	case s.name == "" && len(r.cells) > len(s.header) && filled(r.cells[len(s.header):]) > 0:
		return errors.New("the row has more cells than the header: put quotes around a cell that holds the separator")
	}
	return nil
}

func (s *sheet) nextFilled() (row, error) {
	for {
		r, err := s.read()
		if len(r.cells) > maxColumns {
			return r, errTooManyCells(r.number)
		}
		for i, cell := range r.cells {
			r.cells[i] = cleanCell(cell)
		}
		if err != nil || r.erased || filled(r.cells) > 0 {
			return r, err
		}
	}
}

func errTooManyRows() error {
	return input.TooLargef("file: it has more than 1,000,000 rows: split it")
}

func errTooManyCells(row int) error {
	return input.Invalidf("file: row %d has more than 16,384 cells", row)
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
