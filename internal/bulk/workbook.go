package bulk

import (
	"cmp"
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"mailq/internal/budget"
	"mailq/internal/input"
)

// A workbook is an XLSX file. Its parts are found by their links, as Excel finds them, and not by their names.
type workbook struct {
	file    *budget.TempFile
	parts   archive
	tabs    []tab
	shared  sharedStrings
	formats *formats
	left    allowance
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
	if err := w.open(ctx, file, checked); err != nil {
		return nil, err
	}
	var names []string
	var first error
	for _, t := range w.tabs {
		names = append(names, t.name)
		if options.Sheet == "" && !t.visible || options.Sheet != "" && !strings.EqualFold(strings.TrimSpace(t.name), strings.TrimSpace(options.Sheet)) {
			continue
		}
		bytesBefore := w.left.bytes
		rows, err := w.worksheet(t.part, &w.left)
		if err != nil {
			return nil, err
		}
		s := &sheet{name: cmp.Or(t.name, "Sheet"), read: rows.next, close: w.close}
		switch err := s.findHeader(options.ToColumn); {
		case rows.xml.err != nil:
			return nil, rows.xml.err
		case err != nil:
			first = cmp.Or(first, err)
		case checked:
			return s, nil
		default:
			forWeighing := w.left
			forWeighing.bytes, forWeighing.work = bytesBefore, w.left.work+workOfUnpacking(w.parts[partKey(t.part)])
			w.left.work = math.MaxInt64 // the rest is read at leisure
			return s, w.weigh(t, forWeighing)
		}
	}
	return nil, cmp.Or(first, input.Invalidf("sheet: there is none named %.40q; the sheets are %.300s", options.Sheet, strings.Join(names, ", ")))
}

func (w *workbook) open(ctx context.Context, content io.Reader, checked bool) (err error) {
	if w.file, err = budget.NewTempFile(); err != nil {
		return err
	}
	size, err := io.Copy(w.file, content)
	if err != nil {
		return err
	}
	if w.parts, err = openArchive(w.file, size); err != nil {
		return err
	}
	w.left = allowanceFor(size)
	if w.left.stopped = ctx.Err; checked {
		w.left.work = math.MaxInt64
	}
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
func (w *workbook) describe(main string, links map[string]string) error {
	date1904 := false
	err := w.parts.describe(main, &w.left, func(x *xmlReader) {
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
	return w.parts.describe(cmp.Or(links["/styles"], "/xl/styles.xml"), &w.left, w.formats.describe)
}

func (w *workbook) readSharedStrings(part string) error {
	if w.parts[partKey(part)] == nil {
		return nil
	}
	x, err := w.parts.open(part, &w.left)
	if err != nil {
		return err
	}
	return w.shared.read(x)
}

// weigh reads a sheet to its end, so that a bad row is refused at the upload, however many good ones come first.
func (w *workbook) weigh(t tab, left allowance) error {
	rows, err := w.worksheet(t.part, &left)
	if err != nil {
		return err
	}
	for rows.weighing = true; err == nil; {
		_, err = rows.next()
	}
	if rows.filled > maxRows+headerSearch {
		return errTooManyRows()
	}
	return rows.xml.err
}

func (w *workbook) close() {
	w.file.Close()
	w.shared.file.Close()
}
