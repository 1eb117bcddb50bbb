package bulk

import (
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"mailq/internal/input"
)

// headerSearch is how many rows that are not empty are searched for the header.
const headerSearch = 50

// findHeader takes the widest row that names an address column, above that column's first address. So a title may say
// "Email". Where no heading leads to an address, it goes by where the addresses are.
func (s *sheet) findHeader(toColumn string) (err error) {
	heading := toColumn
	if labeledColumn(toColumn) >= 0 {
		heading = ""
	}
	var sample []row
	below := 0
	for len(sample) < headerSearch && !s.hasAddresses {
		var r row
		if r, err = s.nextFilled(); err != nil {
			break
		}
		if sample = append(sample, r); s.header != nil && r.hasAddress(s.to[0]) {
			s.hasAddresses = true
		} else if found := addressColumns(r.cells, heading); found != nil && filled(r.cells) > filled(s.header) && !slices.ContainsFunc(r.cells, isAddress) {
			s.header, s.to, below = r.cells, found, len(sample)
		}
	}
	if s.ahead = sample[below:]; !s.hasAddresses && heading == "" {
		s.guessHeader(sample, below)
	}
	if err != nil && !isEnd(err) {
		return err
	}
	if s.header != nil && heading != toColumn {
		s.to = columnsCalled(s.header, toColumn)
	}
	if s.to == nil {
		return errNoAddressColumn(sample, toColumn)
	}
	s.keepDoubtful(sample[:max(len(sample)-len(s.ahead), 0)], heading == "")
	return nil
}

// keepDoubtful puts back, to be reported, the rows down to the header that may be people's. Those with an address may
// have been sorted above the header, and a guessed header with no known heading may be a person without an address.
func (s *sheet) keepDoubtful(top []row, guessed bool) {
	var doubtful []row
	for i, r := range top {
		r.stray = slices.ContainsFunc(s.to, r.hasAddress)
		r.header = guessed && i == len(top)-1 && !slices.ContainsFunc(r.cells, isKnownHeading)
		if r.stray || r.header {
			doubtful = append(doubtful, r)
		}
	}
	s.ahead = append(doubtful, s.ahead...)
}

func errNoAddressColumn(sample []row, toColumn string) error {
	if sample == nil {
		return input.Invalidf("file: it is empty")
	}
	seen := strings.Join(slices.MaxFunc(sample, func(a, b row) int { return filled(a.cells) - filled(b.cells) }).cells, ", ")
	if toColumn != "" {
		return choice(input.Invalidf("to_column: no column is named %.60q among %.300q", toColumn, seen),
			"The sheet has no column named %.60q.", toColumn)
	}
	return choice(input.Invalidf(`file: it has no address column among %.300q: head one "email", or name it in to_column`, seen),
		"No column holds email addresses. The file begins with %.300q.", seen)
}

// guessHeader takes the columns that hold most addresses, and the widest row above most of those. A bare list has no
// such row. belowNamed is where the rows begin if a heading that names an address column is to be believed.
func (s *sheet) guessHeader(sample []row, belowNamed int) {
	if len(sample) == 1 && filled(sample[0].cells) > 1 && !slices.ContainsFunc(sample[0].cells, func(c string) bool { return c != "" && !isAddress(c) }) {
		sample = turned(sample[0])
	}
	columns, middle := columnsOfAddresses(sample)
	if columns == nil {
		return
	}
	below, widest, people := 0, 0, 0
	for i, r := range sample[:middle] {
		if filled(r.cells) >= filled(sample[middle].cells) && slices.ContainsFunc(columns, r.hasAddress) {
			if people++; people == 2 {
				break // the list has begun, so a wider row further down is a note, and no header
			}
		}
		if n := filled(r.cells); n > widest {
			if widest = n; !slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(cell, "@") }) {
				below = i + 1
			}
		}
	}
	if below == belowNamed && columnsNamed(s.header, addressHeadings...) != nil {
		return // "Email" is empty so far, and the addresses beside it are somebody else's
	}
	width := len(sample[middle].cells)
	if s.header = nil; below > 0 {
		s.header = slices.Clone(sample[below-1].cells)
	}
	if filled(s.header) <= 1 { // a title at most, which says nothing of the width
		width = len(slices.MaxFunc(sample, func(a, b row) int { return len(a.cells) - len(b.cells) }).cells)
	}
	s.header = append(s.header, make([]string, max(max(width, columns[len(columns)-1]+1)-len(s.header), 0))...)
	for i := range s.header {
		s.header[i] = headingOf(s.header, i)
	}
	s.to, s.ahead, s.hasAddresses = columns, sample[below:], true
	if named := slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return !strings.Contains(nameKey(s.header[i]), "mail") }); len(named) > 0 {
		s.to = named
	}
}

// turned makes a row of each cell, for addresses that were pasted side by side.
func turned(r row) (rows []row) {
	for i, cell := range r.cells {
		if cell != "" {
			rows = append(rows, row{number: r.number + i, cells: []string{cell}, hidden: r.hidden})
		}
	}
	return rows
}

// columnsOfAddresses returns the columns with over half as many addresses as the best, and the middle row of those
// that have any.
func columnsOfAddresses(sample []row) (columns []int, middle int) {
	counts, most := map[int]int{}, 0
	var rows []int
	for i, r := range sample {
		for column := range r.cells {
			if r.hasAddress(column) {
				counts[column]++
				most, rows = max(most, counts[column]), append(rows, i)
			}
		}
	}
	for column, n := range counts {
		if 2*n > most {
			columns = append(columns, column)
		}
	}
	if slices.Sort(columns); columns == nil {
		return nil, 0
	}
	return columns, rows[len(rows)/2]
}

const labelPrefix = "Column "

// headingOf calls a column that has no heading by its letter.
func headingOf(header []string, column int) string {
	if header[column] != "" {
		return header[column]
	}
	return labelOf(column)
}

func labelOf(column int) string {
	letters, _ := excelize.ColumnNumberToName(column + 1) // no row is wider than a sheet
	return labelPrefix + letters
}

// labeledColumn gives 1 for "Column B", and -1 for any other kind of text.
func labeledColumn(label string) int {
	letters, ok := strings.CutPrefix(label, labelPrefix)
	if number, err := excelize.ColumnNameToNumber(letters); ok && err == nil {
		return number - 1
	}
	return -1
}
