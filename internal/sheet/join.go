package sheet

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"
	"mailq/internal/sheet/xlsx"
)

// All has a workbook's sheets read as one. Excel does not allow a * in a sheet's name.
const All = "*"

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

// join reads lists as one sheet, in which columns that mean the same are one.
func join(w *xlsx.Workbook, lists []list) (*Sheet, error) {
	if len(lists) == 0 || len(lists) > maxJoinedSheets {
		return nil, input.Invalidf("sheet: from 1 to %d sheets must have addresses, to read all of them", maxJoinedSheets)
	}
	s := &Sheet{Close: w.Close, hasAddresses: true, AddressColumns: lists[0].AddressColumns[:1]}
	columns, targets, distinct := map[string]int{}, make([][]int, len(lists)), distinctSynonyms(lists)
	for n, l := range lists {
		if len(l.AddressColumns) > 1 {
			return nil, input.Invalidf("file: the sheet %.40q has several columns of addresses: send to it on its own, and choose one", l.Name)
		}
		repeats := map[string]int{}
		for i, heading := range l.Header {
			key := MeaningOf(heading)
			if i == l.AddressColumns[0] {
				key = "@"
			} else if distinct[key] {
				key = NameKey(heading)
			}
			repeats[key]++
			key += "/" + strconv.Itoa(repeats[key])
			if _, known := columns[key]; !known {
				columns[key], s.Header = len(s.Header), append(s.Header, heading)
			}
			targets[n] = append(targets[n], columns[key])
		}
		s.Parts = append(s.Parts, l.Name)
		if len(s.Header) > xlsx.MaxColumns {
			return nil, input.Invalidf("file: its sheets have more than 16,384 different columns")
		}
	}
	s.Name, s.read = strings.Join(s.Parts, ", "), readJoined(w, lists, targets)
	return s, nil
}

// distinctSynonyms finds the meanings that some list has several columns for, such as Amount and Total. There, only a
// column's own name says which it is.
func distinctSynonyms(lists []list) map[string]bool {
	distinct := map[string]bool{}
	for _, l := range lists {
		seen := map[string]bool{}
		for _, heading := range l.Header {
			meaning := MeaningOf(heading)
			distinct[meaning], seen[meaning] = distinct[meaning] || seen[meaning], true
		}
	}
	return distinct
}

// readJoined takes, for each list, where each of its columns goes.
func readJoined(w *xlsx.Workbook, lists []list, targets [][]int) func() (Row, error) {
	var current *Sheet
	n := 0
	return func() (r Row, err error) {
		for ; n < len(lists); n, current = n+1, nil {
			if current == nil {
				if current, _, err = sheetOf(w, lists[n].Tab, lists[n].toColumn); err != nil {
					return r, err
				}
			}
			if r, err = current.next(); !isEnd(err) {
				r = r.rearranged(targets[n])
				r.Number += n * sheetStride
				return r, err
			}
		}
		return Row{}, io.EOF
	}
}

func (r Row) rearranged(targets []int) Row {
	moved := r
	moved.Cells, moved.Values = make([]string, slices.Max(targets)+1), map[int]float64{}
	for from, to := range targets {
		moved.Cells[to] = r.Cell(from)
		if value, isNumber := r.Values[from]; isNumber {
			moved.Values[to] = value
		}
	}
	return moved
}
