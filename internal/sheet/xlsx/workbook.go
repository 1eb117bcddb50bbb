// Package xlsx reads the cells of a workbook as Excel displays them, in bounded time and memory whatever the file
// holds. A fault in the file is an *input.Error.
package xlsx

import (
	"cmp"
	"context"
	"io"
	"math"
	"strconv"

	"mailq/internal/budget"
	"mailq/internal/input"
)

// A Workbook is an XLSX file. Its parts are found by their links, as Excel finds them, and not by their names.
type Workbook struct {
	Tabs []Tab

	file    *budget.TempFile
	parts   archive
	shared  *sharedStrings
	formats *formats
	// left is what the reading of its sheets may still take, and whole what that was at first.
	left, whole allowance
	opened      map[Tab]bool
}

// A Tab is a sheet as its workbook lists it.
type Tab struct {
	Name    string
	Visible bool
	part    string
}

// An OtherFileError says what a ZIP file is that is no workbook, such as "a Word document".
type OtherFileError struct{ Kind string }

func (e *OtherFileError) Error() string { return "it is " + e.Kind }

// Unwrap makes it an *input.Error, like every other fault in the file.
func (e *OtherFileError) Unwrap() error { return input.Invalidf("file: it is %s", e.Kind) }

// Open copies a workbook to the temporary folder, until Close. One that has passed Check before has no limit on work.
func Open(ctx context.Context, content io.Reader, checked bool) (*Workbook, error) {
	return open(ctx, content, checked, usualLimits)
}

func open(ctx context.Context, content io.Reader, checked bool, most limits) (w *Workbook, err error) {
	if checked {
		most.work = math.MaxInt64
	}
	w = &Workbook{shared: &sharedStrings{}, opened: map[Tab]bool{}}
	if err := w.load(ctx, content, most); err != nil {
		w.Close()
		return nil, err
	}
	w.whole = w.left
	return w, nil
}

func (w *Workbook) load(ctx context.Context, content io.Reader, most limits) (err error) {
	if w.file, err = budget.NewTempFile(); err != nil {
		return err
	}
	size, err := io.Copy(w.file, content)
	if err != nil {
		return err
	}
	if w.parts, err = openArchive(w.file, size, most); err != nil {
		return err
	}
	if kind := w.parts.otherKind(); kind != "" {
		return &OtherFileError{kind}
	}
	w.left = most.allowance(size)
	w.left.stopped = ctx.Err
	top, err := w.parts.links("/", &w.left)
	if err != nil {
		return err
	}
	main := cmp.Or(top["/officeDocument"], "/xl/workbook.xml")
	links, err := w.parts.links(main, &w.left)
	if err != nil {
		return err
	}
	if err := w.describe(main, links); err != nil {
		return err
	}
	return w.readSharedStrings(cmp.Or(links["/sharedStrings"], "/xl/sharedStrings.xml"))
}

// describe reads the list of sheets, and the formats.
func (w *Workbook) describe(main string, links map[string]string) error {
	date1904 := false
	err := w.parts.describe(main, &w.left, func(x *xmlReader) {
		if x.is("workbookPr") {
			date1904, _ = strconv.ParseBool(x.attribute("date1904"))
		} else if x.is("sheets") {
			x.children("sheet", func() {
				state := x.attribute("state")
				w.Tabs = append(w.Tabs, Tab{x.attribute("name"), state == "" || state == "visible", links[x.attribute("id")]})
			})
		}
	})
	if err != nil || len(w.Tabs) == 0 {
		return cmp.Or(err, errDamaged())
	}
	if w.formats, err = newFormats(date1904); err != nil {
		return err
	}
	return w.parts.describe(cmp.Or(links["/styles"], "/xl/styles.xml"), &w.left, w.formats.describe)
}

func (w *Workbook) readSharedStrings(part string) error {
	if w.parts[partKey(part)] == nil {
		return nil
	}
	x, err := w.parts.open(part, &w.left)
	if err != nil {
		return err
	}
	return w.shared.read(x)
}

// SecondPass returns a view of the workbook whose reading does not count against the limits of this one's.
func (w *Workbook) SecondPass() *Workbook {
	second := *w
	second.left, second.opened = w.whole, map[Tab]bool{}
	return &second
}

// Check reads sheets to their ends and holds them to the limits, which is much quicker than making their cells. So a
// bad row is refused at the upload, however many good ones come first. Afterwards there is no limit on work.
func (w *Workbook) Check(tabs []Tab, maxRows int) error {
	left := w.left
	left.bytes, w.left.work = w.whole.bytes, math.MaxInt64
	filled := 0
	for _, t := range tabs {
		if w.opened[t] { // its unpacking has been counted once
			left.work += workOfUnpacking(w.parts[partKey(t.part)])
		}
		rows, err := w.worksheet(t, &left)
		if err != nil {
			return err
		}
		for rows.checking = true; err == nil; {
			_, err = rows.Next()
		}
		if filled += rows.filled; filled > maxRows {
			return ErrTooManyRows()
		} else if rows.Err() != nil {
			return rows.Err()
		}
	}
	return nil
}

// Close removes the temporary files.
func (w *Workbook) Close() {
	w.file.Close()
	w.shared.file.Close()
}
