package sheet

import (
	"slices"
	"strings"

	"mailq/internal/input"
)

// headerSearch is how many rows that are not empty are searched for the header.
const headerSearch = 50

// findHeader looks for rows that name an address column, above that column's first address. It takes the widest, since
// a title may say "Email" too. If no such heading has an address below it, it guesses from where the addresses are.
func (s *Sheet) findHeader(toColumn string) (err error) {
	heading := toColumn
	if strings.HasPrefix(toColumn, "Column ") && labeledColumn(toColumn) >= 0 {
		heading = ""
	}
	var sample []Row
	below := 0
	for len(sample) < headerSearch && !s.hasAddresses {
		var r Row
		if r, err = s.nextFilled(); err != nil {
			break
		}
		sample = append(sample, r)
		if s.Header != nil && r.hasAddress(s.AddressColumns[0]) {
			if heading == "" && s.headerIsTitle(sample[below:]) {
				s.Header, s.AddressColumns, below = nil, nil, 0
				continue
			}
			s.hasAddresses = true
		} else if found := addressColumns(r.Cells, heading); found != nil && Filled(r.Cells) > Filled(s.Header) && !slices.ContainsFunc(r.Cells, isAddress) {
			s.Header, s.AddressColumns, below = r.Cells, found, len(sample)
		}
	}
	s.ahead = sample[below:]
	if !s.hasAddresses && heading == "" {
		s.guessHeader(sample, below)
	}
	if err != nil && !isEnd(err) {
		return err
	}
	if s.Header != nil && heading != toColumn {
		s.AddressColumns = ColumnsCalled(s.Header, toColumn)
	}
	if s.AddressColumns == nil {
		return errNoAddressColumn(sample, toColumn)
	}
	s.keepDoubtful(sample[:max(len(sample)-len(s.ahead), 0)], heading == "")
	return nil
}

// headerIsTitle reports whether the header is a lone cell, such as "Emails", above a table with headings of its own.
// The rows are those below it, down to the first address.
func (s *Sheet) headerIsTitle(rows []Row) bool {
	first := len(rows) - 1
	return Filled(s.Header) == 1 && Filled(rows[first].Cells) > 1 && slices.ContainsFunc(rows[:first], func(r Row) bool {
		return Filled(r.Cells) > 1 && r.Cell(s.AddressColumns[0]) != "" && r.readsAsHeader(s.AddressColumns) && !slices.ContainsFunc(r.Cells, hasAtSign)
	})
}

func hasAtSign(cell string) bool { return strings.Contains(cell, "@") }

// keepDoubtful puts back, to be reported, the rows down to the header that may be people's. Those with an address may
// have been sorted above the header, and if a guessed header has no known heading, the others may be
// people without an address.
func (s *Sheet) keepDoubtful(top []Row, guessed bool) {
	var doubtful []Row
	inDoubt := guessed && len(top) > 0 && !top[len(top)-1].readsAsHeader(s.AddressColumns)
	for _, r := range top {
		r.Stray = slices.ContainsFunc(s.AddressColumns, r.hasAddress)
		r.TakenForHeader = inDoubt && !r.Stray
		if r.Stray || r.TakenForHeader {
			doubtful = append(doubtful, r)
		}
	}
	s.ahead = append(doubtful, s.ahead...)
}

func errNoAddressColumn(sample []Row, toColumn string) error {
	if sample == nil {
		return input.Invalidf("file: it is empty")
	}
	seen := strings.Join(slices.MaxFunc(sample, func(a, b Row) int { return Filled(a.Cells) - Filled(b.Cells) }).Cells, ", ")
	if toColumn != "" {
		return Choice(input.Invalidf("to_column: no column is named %.60q among %.300q", toColumn, seen),
			"The sheet has no column named %.60q.", toColumn)
	}
	return Choice(input.Invalidf(`file: it has no address column among %.300q: head one "email", or name it in to_column`, seen),
		"No column holds email addresses. The file begins with %.300q.", seen)
}

// guessHeader takes the columns that hold most addresses. The header is the widest row above most of those, unless that
// has an @, as in a bare list. belowNamed is the index after the row that findHeader took, if it took one.
func (s *Sheet) guessHeader(sample []Row, belowNamed int) {
	if len(sample) == 1 && Filled(sample[0].Cells) > 1 && !slices.ContainsFunc(sample[0].Cells, func(c string) bool { return c != "" && !isAddress(c) }) {
		sample = transposed(sample[0])
	}
	columns, middle := columnsOfAddresses(sample)
	if columns == nil {
		return
	}
	below, widest, people := 0, 0, 0
	for i, r := range sample[:middle] {
		if Filled(r.Cells) >= Filled(sample[middle].Cells) && slices.ContainsFunc(columns, r.hasAddress) {
			if people++; people == 2 {
				break // the list has begun, so a wider row further down is a note, and no header
			}
		}
		if n := Filled(r.Cells); n > widest {
			widest = n
			if !slices.ContainsFunc(r.Cells, hasAtSign) {
				below = i + 1
			}
		}
	}
	if below == belowNamed && ColumnsNamed(s.Header, addressHeadings...) != nil {
		return // "Email" is empty so far, and the addresses beside it are somebody else's
	}
	width := len(sample[middle].Cells)
	s.Header = nil
	if below > 0 {
		s.Header = slices.Clone(sample[below-1].Cells)
	}
	if Filled(s.Header) <= 1 { // a title at most, which says nothing of the width
		width = len(slices.MaxFunc(sample, func(a, b Row) int { return len(a.Cells) - len(b.Cells) }).Cells)
	}
	s.Header = append(s.Header, make([]string, max(max(width, columns[len(columns)-1]+1)-len(s.Header), 0))...)
	for i := range s.Header {
		s.Header[i] = HeadingOf(s.Header, i)
	}
	s.AddressColumns, s.ahead, s.hasAddresses = columns, sample[below:], true
	if named := slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return !strings.Contains(NameKey(s.Header[i]), "mail") }); len(named) > 0 {
		s.AddressColumns = named
	}
}

// transposed makes a row of each cell, for addresses that were pasted side by side.
func transposed(r Row) (rows []Row) {
	for i, cell := range r.Cells {
		if cell != "" {
			rows = append(rows, Row{Number: r.Number + i, Cells: []string{cell}, Hidden: r.Hidden})
		}
	}
	return rows
}

// columnsOfAddresses returns the columns with over half as many addresses as the best, and the middle row of those
// that have any.
func columnsOfAddresses(sample []Row) (columns []int, middle int) {
	counts, most := map[int]int{}, 0
	var rows []int
	for i, r := range sample {
		for column := range r.Cells {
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
	slices.Sort(columns)
	if columns == nil {
		return nil, 0
	}
	return columns, rows[len(rows)/2]
}
