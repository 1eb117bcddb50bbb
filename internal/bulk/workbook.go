package bulk

import (
	"cmp"
	"context"
	"io"
	"os"
	"strconv"
	"strings"

	"mailq/internal/budget"
	"mailq/internal/input"
)

// A workbook is an XLSX file. Its parts are found by their links, as Excel finds them, and not by their names.
type workbook struct {
	file    *os.File
	parts   archive
	tabs    []tab
	shared  sharedStrings
	formats *formats
	// A sheet is read twice: first to weigh it, and then for its cells.
	forWeighing, forReading allowance
}

// A tab is a sheet as its workbook lists it.
type tab struct {
	name, part string
	visible    bool
}

// openWorkbook reads the named sheet, or else the first visible one that has a header.
func openWorkbook(ctx context.Context, file io.Reader, options Options, checked bool) (s *sheet, err error) {
	w := &workbook{}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if err := w.open(ctx, file); err != nil {
		return nil, err
	}
	var names []string
	var first error
	for _, t := range w.tabs {
		names = append(names, t.name)
		if options.Sheet == "" && !t.visible || options.Sheet != "" && !strings.EqualFold(strings.TrimSpace(t.name), strings.TrimSpace(options.Sheet)) {
			continue
		}
		filled := 0
		if !checked {
			if filled, err = w.weigh(t); err != nil {
				return nil, err
			}
		}
		rows, err := w.worksheet(t.part, &w.forReading)
		if err != nil {
			return nil, err
		}
		s := &sheet{name: cmp.Or(t.name, "Sheet"), read: rows.next, close: w.close}
		switch err := s.findHeader(options.ToColumn); {
		case rows.xml.err != nil:
			return nil, rows.xml.err
		case err != nil:
			first = cmp.Or(first, err)
		case filled > maxRows+headerSearch:
			return nil, errTooManyRows()
		default:
			return s, nil
		}
	}
	return nil, cmp.Or(first, input.Invalidf("sheet: there is none named %.40q; the sheets are %.300s", options.Sheet, strings.Join(names, ", ")))
}

func (w *workbook) open(ctx context.Context, content io.Reader) (err error) {
	if w.file, err = budget.TempFile(); err != nil {
		return err
	}
	size, err := io.Copy(w.file, content)
	if err != nil {
		return err
	}
	if w.parts, err = openArchive(w.file, size); err != nil {
		return err
	}
	top, err := w.parts.links("/")
	if err != nil {
		return err
	}
	main := cmp.Or(top["/officeDocument"], "/xl/workbook.xml")
	links, err := w.parts.links(main)
	if err != nil {
		return err
	}
	if err := w.describe(main, links); err != nil {
		return err
	}
	w.forReading = allowanceFor(size)
	w.forReading.stopped = ctx.Err
	err = w.readSharedStrings(cmp.Or(links["/sharedStrings"], "/xl/sharedStrings.xml"))
	w.forWeighing = w.forReading
	return err
}

// describe reads the list of sheets, and the formats.
func (w *workbook) describe(main string, links map[string]string) error {
	date1904 := false
	err := w.parts.describe(main, func(x *xmlReader) {
		if x.is("workbookPr") {
			date1904, _ = strconv.ParseBool(x.attribute("date1904"))
		} else if x.is("sheets") {
			x.children("sheet", func() {
				state := x.attribute("state")
				w.tabs = append(w.tabs, tab{x.attribute("name"), links[x.attribute("id")], state == "" || state == "visible"})
			})
		}
	})
	if err != nil || len(w.tabs) == 0 {
		return cmp.Or(err, damagedWorkbook())
	}
	if w.formats, err = newFormats(date1904); err != nil {
		return err
	}
	return w.parts.describe(cmp.Or(links["/styles"], "/xl/styles.xml"), w.formats.describe)
}

func (w *workbook) readSharedStrings(part string) error {
	if w.parts[partKey(part)] == nil {
		return nil
	}
	x, err := w.parts.open(part, &w.forReading)
	if err != nil {
		return err
	}
	return w.shared.read(x)
}

// weigh reads a sheet to its end, so that a bad row is refused at the upload, however many good ones come first.
func (w *workbook) weigh(t tab) (filledRows int, err error) {
	rows, err := w.worksheet(t.part, &w.forWeighing)
	if err != nil {
		return 0, err
	}
	for rows.weighing = true; err == nil; {
		_, err = rows.next()
	}
	return rows.filled, rows.xml.err
}

func (w *workbook) close() {
	_, _ = w.file.Close(), w.shared.file.Close() // either may be nil
}
