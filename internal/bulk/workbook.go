package bulk

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"mailq/internal/budget"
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

func openWorkbook(ctx context.Context, content io.Reader, file source) (s *sheet, err error) {
	w := &workbook{}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if err := w.open(ctx, content, file.checked); err != nil {
		return nil, err
	}
	whole := w.left
	var lists []list
	var read []tab
	if file.Sheet == AllSheets {
		if lists, err = w.lists(file.ToColumn, whole); err == nil {
			s, err = w.join(lists)
		}
		for _, l := range lists {
			read = append(read, l.tab)
		}
	} else {
		read = []tab{{}}
		s, read[0], err = w.choose(file.Options)
	}
	if err == nil && !file.checked {
		forWeighing := w.left
		if forWeighing.bytes = whole.bytes; lists == nil { // opening the sheet has paid for unpacking it
			forWeighing.work += workOfUnpacking(w.parts[partKey(read[0].part)])
		}
		err = w.weigh(read, forWeighing)
	}
	if err != nil {
		return nil, err
	}
	if file.findOthers && lists == nil && len(w.tabs) > 1 {
		lists, _ = w.lists(file.ToColumn, whole)
	}
	for _, l := range lists {
		if s.lists = append(s.lists, l.name); !slices.Contains(read, l.tab) {
			s.others = append(s.others, l.name)
		}
	}
	return s, nil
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
	if kind := w.parts.otherKind(); kind != "" {
		return errNoSheet(kind)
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

func (w *workbook) close() {
	w.file.Close()
	w.shared.file.Close()
}
