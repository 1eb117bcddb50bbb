package bulk

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode"

	"mailq/internal/input"
	"mailq/internal/mail"
)

const (
	maxColumns = 16_384 // as in Excel
	maxRows    = 1_000_000
)

type row struct {
	number int // as a spreadsheet shows it
	cells  []string
	values map[int]float64 // of a workbook's number cells, by column
	hidden bool
	stray  bool // above the header
	header bool // it was taken for the header, but may be a person without an address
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
	if r.header {
		return mail.Address{}, errors.New(`the row has no address, and was taken for the header: if it is one, head the address column "Email"`)
	}
	cell := r.cell(column)
	if cell == "" {
		return mail.Address{}, errors.New("the address is empty")
	}
	return mail.ParseAddress(strings.TrimPrefix(cell, "mailto:"))
}

func (r row) hasAddress(column int) bool {
	if !strings.Contains(r.cell(column), "@") {
		return false
	}
	_, err := r.address(column)
	return err == nil
}

// A sheet is a header and the rows below it, whatever the file's format.
type sheet struct {
	name   string // in its workbook; empty for text
	header []string
	to     []int // the columns that could hold the address
	read   func() (row, error)
	close  func()
	ahead  []row // read while looking for the header
	rows   int   // handed out so far

	hasAddresses bool     // among its first rows
	headerIsSure bool     // so a row that was taken for it is not handed out
	parts        []string // nil unless it is several sheets, read as one
	// If they were looked for: the workbook's sheets that have addresses, and those of them that this one leaves out.
	lists, others []string
}

// openSheet tells the format by the content, since names lie. The caller closes the sheet.
func openSheet(ctx context.Context, file source) (*sheet, error) {
	if file.RowsOnly {
		return openRowFile(file.content, file.Options)
	}
	buffered := bufio.NewReaderSize(file.content, headBytes)
	switch head, err := buffered.Peek(512); {
	case err != nil && !isEnd(err):
		return nil, err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return openWorkbook(ctx, buffered, file)
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, input.Invalidf("file: it is an old XLS workbook or other Office file, or has a password: save it as XLSX without one, or as CSV UTF-8")
	case otherKind(head) != "":
		return nil, errNoSheet(otherKind(head))
	}
	return openText(buffered, file.Options)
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
	if r.header && s.headerIsSure {
		return s.next()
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
	case r.stray:
		return errors.New("the row is above the header: move the headings to the top")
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
