package xlsx

import (
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"mailq/internal/input"
)

const (
	lastRowNumber = 1 << 20 // as in Excel
	// columnCost is the memory of a cell, even an empty one, in bytes.
	columnCost = 16
)

// A Row has a sheet's cells as far as the last that is not empty.
type Row struct {
	Number int
	Cells  []string
	Values map[int]float64 // of number cells, by column
	Hidden bool
}

// A Worksheet reads the rows of one sheet of a workbook.
type Worksheet struct {
	shared   *sharedStrings
	formats  *formats
	xml      *xmlReader
	plain    plainCells
	checking bool // against the limits, so no cells are made
	filled   int  // rows that have a value

	number int
	size   int // of the current row's text
	width  int // of the last row
	value  []byte
}

// Worksheet opens a sheet at its first row.
func (w *Workbook) Worksheet(t Tab) (*Worksheet, error) {
	s, err := w.worksheet(t, &w.left)
	w.opened[t] = err == nil
	return s, err
}

func (w *Workbook) worksheet(t Tab, left *allowance) (*Worksheet, error) {
	x, err := w.parts.open(t.part, left)
	if err != nil {
		return nil, err
	}
	s := &Worksheet{shared: w.shared, formats: w.formats, xml: x, plain: plainCellsIn(x.prefix())}
	for x.child(1) && !x.is("sheetData") {
	}
	return s, x.err
}

// Err is why the sheet cannot be read any further. It is nil at its end.
func (s *Worksheet) Err() error { return s.xml.err }

// Next returns io.EOF after the last row.
func (s *Worksheet) Next() (Row, error) {
	const sheetData = 2 // its depth
	for s.xml.child(sheetData) {
		if s.xml.is("row") {
			r := s.readRow()
			return r, s.xml.err
		}
	}
	if err := s.xml.finish(); err != nil {
		return Row{}, err
	}
	return Row{}, io.EOF
}

func (s *Worksheet) readRow() (r Row) {
	x := s.xml
	s.number, s.size = s.number+1, 0
	for name, value := x.nextAttribute(); name != nil; name, value = x.nextAttribute() {
		switch string(name) {
		case "r":
			stated, _ := parseIndex(value)
			s.number = max(s.number, stated) // a job's position needs numbers that grow
		case "hidden":
			r.Hidden, _ = strconv.ParseBool(string(value))
		}
	}
	if r.Number = s.number; r.Number > lastRowNumber {
		x.fail(ErrTooManyRows())
	}
	if !s.checking {
		r.Cells = make([]string, 0, min(s.width, 64))
	}
	s.width = 0
	for depth, column := x.depth(), 0; ; {
		c, found := s.nextCell(depth, column+1)
		if !found {
			break
		}
		if column = c.column; column > MaxColumns {
			x.fail(ErrTooManyCells(r.Number))
		}
		if len(s.value) == 0 || x.err != nil {
			continue
		}
		if text := s.show(c); text != "" {
			r.Cells = append(r.Cells, make([]string, max(column-len(r.Cells), 0))...)
			r.Cells[column-1] = text
			if c.kind == numberCell {
				r.keepValue(column-1, s.value)
			}
		}
		s.width = max(s.width, column)
	}
	if s.size > 0 {
		s.filled++
	}
	s.spend(s.size + columnCost*s.width)
	return r
}

func (r *Row) keepValue(column int, digits []byte) {
	if value, err := strconv.ParseFloat(string(digits), 64); err == nil {
		if r.Values == nil {
			r.Values = map[int]float64{}
		}
		r.Values[column] = value
	}
}

// A cell is where Worksheet.value stands, and how it is to be read.
type cell struct {
	column, style int
	kind          cellKind
}

type cellKind int

const (
	numberCell cellKind = iota
	sharedCell
	inlineCell
	formulaTextCell
	booleanCell
	dateCell
)

// set takes the attribute r, s or t, and reports whether it is valid.
func (c *cell) set(name byte, value []byte) bool {
	switch {
	case name == 'r' && len(value) > 0:
		c.column = parseColumn(value)
	case name == 's':
		c.style, _ = parseIndex(value)
	case name == 't':
		c.kind = parseKind(value)
	}
	return c.column > 0
}

// nextCell reads on in the row that is open at a depth. A cell that names no column has the given one.
func (s *Worksheet) nextCell(depth, column int) (cell, bool) {
	x := s.xml
	if c, value, size := s.plain.read(x.ahead(), column); size > 0 && utf8.Valid(value) {
		x.allowance.work -= workOfPlainCell + workOfScanning*int64(size)
		s.value = append(s.value[:0], value...)
		if c.kind == inlineCell {
			s.value = unescapeText(s.value, x.allowance)
		}
		x.skip(size)
		return c, true
	}
	for x.child(depth) {
		if x.is("c") {
			return s.readCell(column), true
		}
	}
	return cell{}, false
}

func (s *Worksheet) readCell(column int) cell {
	x, c := s.xml, cell{column: column}
	for name, value := x.nextAttribute(); name != nil; name, value = x.nextAttribute() {
		x.check(len(name) != 1 || c.set(name[0], value))
	}
	s.value = s.value[:0]
	for depth := x.depth(); x.child(depth); {
		if x.is("v") && len(s.value) == 0 {
			s.value = x.appendText(s.value)
		} else if x.is("is") && c.kind == inlineCell {
			s.value = appendRichText(x, s.value[:0])
		}
	}
	return c
}

// show returns a cell as Excel displays it, or nothing while checking. It knows a text's size before it makes the text.
func (s *Worksheet) show(c cell) (shown string) {
	as, err := s.formats.ofStyle(c.style)
	if err != nil {
		s.xml.fail(err)
		return ""
	}
	start, end, found := 0, len(s.value), true
	if c.kind == sharedCell {
		start, end, found = s.shared.find(s.value)
	}
	size := (end-start)*max(as.marks, 1) + len(as.text) - as.marks*len(textMark)
	s.spend(as.cost)
	if !s.xml.check(found) || !s.grow(size) || s.checking {
		return ""
	}
	if c.kind == numberCell || c.kind == dateCell {
		s.xml.allowance.work -= workOfNumber + workOfScanning*int64(as.cost)
	}
	switch value := string(s.value); {
	case c.kind == sharedCell:
		value, err = s.shared.text(start, end)
		shown = as.showText(value)
	case c.kind == formulaTextCell:
		shown = value
	case c.kind == booleanCell && value == "1":
		shown = "TRUE"
	case c.kind == booleanCell && value == "0":
		shown = "FALSE"
	case c.kind == dateCell:
		shown, err = s.formats.showNumber(as, serialOf(value))
	case c.kind == numberCell:
		shown, err = s.formats.showNumber(as, value)
	default:
		shown = as.showText(value)
	}
	s.xml.fail(err)
	s.grow(max(len(shown)-size, 0))
	return shown
}

func (s *Worksheet) grow(size int) bool {
	if s.size += size; s.size > MaxRowBytes {
		s.xml.fail(input.TooLargef("file: row %d is longer than 1 MB", s.number))
	}
	return s.xml.err == nil
}

func (s *Worksheet) spend(bytes int) {
	left := s.xml.allowance
	if left.cells -= int64(bytes); left.cells < 0 {
		s.xml.fail(errTooMuch())
	} else if left.work < 0 {
		s.xml.fail(errTooComplex())
	}
}

func parseKind(name []byte) cellKind {
	switch string(name) {
	case "s":
		return sharedCell
	case "inlineStr":
		return inlineCell
	case "str":
		return formulaTextCell
	case "b":
		return booleanCell
	case "d":
		return dateCell
	}
	return numberCell
}

// parseColumn gives 28 for AB7, and 0 if there are no letters.
func parseColumn(reference []byte) (column int) {
	for _, c := range reference {
		if letter := c | 0x20; letter >= 'a' && letter <= 'z' {
			column = min(26*column+int(letter-'a')+1, MaxColumns+1)
		}
	}
	return column
}

// parseIndex is strconv's work, in a fraction of its time.
func parseIndex(digits []byte) (index int, ok bool) {
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		index = 10*min(index, math.MaxInt32/10-1) + int(digit-'0')
	}
	return index, len(digits) > 0
}

// serialOf turns a date in ISO 8601 into Excel's count of days, and leaves anything else as it is.
func serialOf(date string) string {
	const unixEpoch, day = 25569, 24 * 60 * 60 * 1000
	for _, layout := range []string{"2006-01-02T15:04:05Z", "2006-01-02 15:04:05Z", "20060102T150405Z", "20060102T150405"} {
		if at, err := time.Parse(layout, strings.ReplaceAll(date, ",", ".")); err == nil {
			return strconv.FormatFloat(unixEpoch+float64(at.UnixMilli())/day, 'G', 15, 64)
		}
	}
	return date
}
