package bulk

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"
)

// AllSheets is no sheet's name, since Excel does not allow a * in one.
const AllSheets = "*"

// Sheets that are read as one number their rows on, each from a multiple of sheetStride.
const sheetStride, maxJoinedSheets = 10_000_000, 200

// Place turns the number of a row into its sheet, which is empty unless there are several, and its number there.
func Place(sheets []string, number int) (sheet string, row int) {
	if i := number / sheetStride; i >= 0 && i < len(sheets) {
		return sheets[i], number % sheetStride
	}
	return "", number
}

// RowNumber is the reverse of Place, for the sheet at an index.
func RowNumber(sheet, row int) int { return min(max(sheet, 0), maxJoinedSheets)*sheetStride + row }

func rowName(sheets []string, number int) string {
	return placed(sheets, Rejection{Row: number}).RowName()
}

func placed(sheets []string, r Rejection) Rejection {
	r.Sheet, r.Row = Place(sheets, r.Row)
	return r
}

// sheetOf tells a tab without a header, which may be passed over, from a workbook that cannot be read.
func (w *workbook) sheetOf(t tab, toColumn string, left *allowance) (s *sheet, noHeader, err error) {
	rows, err := w.worksheet(t.part, left)
	if err != nil {
		return nil, nil, err
	}
	s = &sheet{name: cmp.Or(t.name, "Sheet"), read: rows.next, close: w.close}
	noHeader = s.findHeader(toColumn)
	return s, noHeader, rows.xml.err
}

// choose opens the named sheet, or else the first visible one that has addresses, or at least a heading for them.
func (w *workbook) choose(options Options) (chosen *sheet, of tab, err error) {
	var names []string
	var first error
	for _, t := range w.tabs {
		names = append(names, t.name)
		if options.Sheet == "" && !t.visible || options.Sheet != "" && !strings.EqualFold(strings.TrimSpace(t.name), strings.TrimSpace(options.Sheet)) {
			continue
		}
		switch s, noHeader, err := w.sheetOf(t, options.ToColumn, &w.left); {
		case err != nil:
			return nil, t, err
		case noHeader != nil:
			first = cmp.Or(first, noHeader)
		case s.hasAddresses:
			return s, t, nil
		case chosen == nil:
			chosen, of = s, t
		}
	}
	if chosen != nil {
		return chosen, of, nil
	}
	return nil, of, cmp.Or(first, input.Invalidf("sheet: there is none named %.40q; the sheets are %.300s", options.Sheet, strings.Join(names, ", ")))
}

// A list is a visible tab that has addresses.
type list struct {
	tab
	toColumn string
	header   []string
	to       []int
}

// lists reads only the top of each tab, on an allowance of its own. It passes over a tab that cannot be read.
func (w *workbook) lists(toColumn string, left allowance) (found []list, unreadable error) {
	for _, t := range w.tabs {
		if !t.visible || len(found) > maxJoinedSheets {
			continue
		}
		for _, heading := range slices.Compact([]string{toColumn, ""}) {
			s, noHeader, err := w.sheetOf(t, heading, &left)
			if unreadable = cmp.Or(unreadable, err); err == nil && noHeader == nil && s.hasAddresses {
				found = append(found, list{t, heading, s.header, s.to})
				break
			}
		}
	}
	return found, unreadable
}

// join reads lists as one sheet, in which columns that mean the same are one.
func (w *workbook) join(lists []list) (*sheet, error) {
	if len(lists) == 0 || len(lists) > maxJoinedSheets {
		return nil, input.Invalidf("sheet: from 1 to %d sheets must have addresses, to read all of them", maxJoinedSheets)
	}
	s := &sheet{close: w.close, hasAddresses: true, to: lists[0].to[:1]}
	columns, targets, distinct := map[string]int{}, make([][]int, len(lists)), distinctSynonyms(lists)
	for n, l := range lists {
		if len(l.to) > 1 {
			return nil, input.Invalidf("file: the sheet %.40q has several columns of addresses: send to it on its own, and choose one", l.name)
		}
		repeats := map[string]int{}
		for i, heading := range l.header {
			key := meaningOf(heading)
			if i == l.to[0] {
				key = "@"
			} else if distinct[key] {
				key = nameKey(heading)
			}
			repeats[key]++
			key += "/" + strconv.Itoa(repeats[key])
			if _, known := columns[key]; !known {
				columns[key], s.header = len(s.header), append(s.header, heading)
			}
			targets[n] = append(targets[n], columns[key])
		}
		if s.parts = append(s.parts, l.name); len(s.header) > maxColumns {
			return nil, input.Invalidf("file: its sheets have more than 16,384 different columns")
		}
	}
	s.name, s.read = strings.Join(s.parts, ", "), w.readJoined(lists, targets)
	return s, nil
}

// distinctSynonyms finds the meanings that some list has several columns for, such as Amount and Total. There, only a
// column's own name says which it is.
func distinctSynonyms(lists []list) map[string]bool {
	distinct := map[string]bool{}
	for _, l := range lists {
		seen := map[string]bool{}
		for _, heading := range l.header {
			meaning := meaningOf(heading)
			distinct[meaning], seen[meaning] = distinct[meaning] || seen[meaning], true
		}
	}
	return distinct
}

// readJoined takes, for each list, where each of its columns goes.
func (w *workbook) readJoined(lists []list, targets [][]int) func() (row, error) {
	var current *sheet
	n := 0
	return func() (r row, err error) {
		for ; n < len(lists); n, current = n+1, nil {
			if current == nil {
				if current, _, err = w.sheetOf(lists[n].tab, lists[n].toColumn, &w.left); err != nil {
					return r, err
				}
			}
			if r, err = current.next(); !isEnd(err) {
				r = r.rearranged(targets[n])
				r.number += n * sheetStride
				return r, err
			}
		}
		return row{}, io.EOF
	}
}

func (r row) rearranged(targets []int) row {
	moved := row{number: r.number, hidden: r.hidden, stray: r.stray, header: r.header, cells: make([]string, slices.Max(targets)+1), values: map[int]float64{}}
	for from, to := range targets {
		moved.cells[to] = r.cell(from)
		if value, isNumber := r.values[from]; isNumber {
			moved.values[to] = value
		}
	}
	return moved
}

// weigh reads sheets to their ends, so that a bad row is refused at the upload, however many good ones come first.
func (w *workbook) weigh(tabs []tab, left allowance) error {
	w.left.work = math.MaxInt64 // the rest is read at leisure
	filled := 0
	for _, t := range tabs {
		rows, err := w.worksheet(t.part, &left)
		if err != nil {
			return err
		}
		for rows.weighing = true; err == nil; {
			_, err = rows.next()
		}
		if filled += rows.filled; filled > maxRows+headerSearch {
			return errTooManyRows()
		} else if rows.xml.err != nil {
			return rows.xml.err
		}
	}
	return nil
}
