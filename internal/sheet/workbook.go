package sheet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"mailq/internal/input"
	"mailq/internal/sheet/xlsx"
)

func openWorkbook(ctx context.Context, content io.Reader, options Options) (*Sheet, error) {
	w, err := xlsx.Open(ctx, content, options.Checked)
	if other, ok := errors.AsType[*xlsx.OtherFileError](err); ok {
		return nil, errNoSheet(other.Kind)
	} else if err != nil {
		return nil, err
	}
	open := openOne
	if options.Sheet == All {
		open = openAll
	}
	s, read, err := open(w, options)
	if err == nil && !options.Checked {
		err = w.Check(read, xlsx.MaxRows+headerSearch)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	s.Lists = s.Parts
	if options.FindOthers && options.Sheet != All && len(w.Tabs) > 1 {
		lists, _ := findLists(w, options.ToColumn) // a sheet that cannot be read is not one to send to
		for _, l := range lists {
			s.Lists = append(s.Lists, l.Name)
			if l.Tab != read[0] {
				s.Others = append(s.Others, l.Name)
			}
		}
	}
	return s, nil
}

// sheetOf tells a tab without a header, which may be passed over, from a workbook that cannot be read.
func sheetOf(w *xlsx.Workbook, t xlsx.Tab, toColumn string) (s *Sheet, noHeader, err error) {
	rows, err := w.Worksheet(t)
	if err != nil {
		return nil, nil, err
	}
	s = &Sheet{Name: cmp.Or(t.Name, "Sheet"), Close: w.Close, read: func() (Row, error) {
		r, err := rows.Next()
		return Row{Number: r.Number, Cells: r.Cells, Values: r.Values, Hidden: r.Hidden}, err
	}}
	noHeader = s.findHeader(toColumn)
	return s, noHeader, rows.Err()
}

// openOne opens the named sheet, or else the first visible one that has addresses, or at least a heading for them.
func openOne(w *xlsx.Workbook, options Options) (chosen *Sheet, read []xlsx.Tab, err error) {
	var names []string
	var first error
	for _, t := range w.Tabs {
		names = append(names, t.Name)
		if options.Sheet == "" && !t.Visible || options.Sheet != "" && !strings.EqualFold(strings.TrimSpace(t.Name), strings.TrimSpace(options.Sheet)) {
			continue
		}
		switch s, noHeader, err := sheetOf(w, t, options.ToColumn); {
		case err != nil:
			return nil, nil, err
		case noHeader != nil:
			first = cmp.Or(first, noHeader)
		case s.hasAddresses:
			return s, []xlsx.Tab{t}, nil
		case chosen == nil:
			chosen, read = s, []xlsx.Tab{t}
		}
	}
	if chosen != nil {
		return chosen, read, nil
	}
	return nil, nil, cmp.Or(first, input.Invalidf("sheet: there is none named %.40q; the sheets are %.300s", options.Sheet, strings.Join(names, ", ")))
}

// openAll opens all the visible sheets that have addresses, as one.
func openAll(w *xlsx.Workbook, options Options) (s *Sheet, read []xlsx.Tab, err error) {
	lists, err := findLists(w, options.ToColumn)
	if err != nil {
		return nil, nil, err
	}
	for _, l := range lists {
		read = append(read, l.Tab)
	}
	s, err = join(w, lists)
	return s, read, err
}

// A list is a visible tab that has addresses.
type list struct {
	xlsx.Tab
	toColumn       string
	Header         []string
	AddressColumns []int
}

// findLists reads only the top of each tab. It passes over one that cannot be read.
func findLists(w *xlsx.Workbook, toColumn string) (found []list, unreadable error) {
	w = w.SecondPass()
	for _, t := range w.Tabs {
		if !t.Visible || len(found) > maxJoinedSheets {
			continue
		}
		for _, heading := range slices.Compact([]string{toColumn, ""}) {
			s, noHeader, err := sheetOf(w, t, heading)
			unreadable = cmp.Or(unreadable, err)
			if err == nil && noHeader == nil && s.hasAddresses {
				found = append(found, list{t, heading, s.Header, s.AddressColumns})
				break
			}
		}
	}
	return found, unreadable
}
