package bulk

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mailq/internal/input"

	"github.com/xuri/excelize/v2"
)

const scratchPattern, scratchAge = "mailq-xlsx-*", time.Hour

func damagedWorkbook() error {
	return input.Invalidf("file: it is damaged, or not an XLSX workbook: save it as XLSX or CSV UTF-8")
}

// openWorkbook reads the named sheet, or else the first visible one that has a header.
func openWorkbook(file io.Reader, options Options, checked bool) (s *sheet, err error) {
	folder, err := os.MkdirTemp("", scratchPattern)
	if err != nil {
		return nil, err
	}
	w := &workbook{folder: folder}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	defer blameWorkbook(&err)
	if err := w.open(file, checked); err != nil {
		return nil, err
	}
	names := w.book.GetSheetList()
	candidates := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if options.Sheet != "" {
			return !strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(options.Sheet))
		}
		visible, _ := w.book.GetSheetVisible(name)
		return !visible
	})
	var first error
	for _, name := range candidates {
		if s, err = w.sheet(name, options.ToColumn); err == nil {
			return s, nil
		}
		first = cmp.Or(first, err)
	}
	if len(names) == 0 {
		return nil, damagedWorkbook()
	}
	return nil, cmp.Or(first, input.Invalidf("sheet: there is none named %.40q; the sheets are %.300s", options.Sheet, strings.Join(names, ", ")))
}

// blameWorkbook keeps a file that trips excelize from ending the process, at every restart.
func blameWorkbook(err *error) {
	if recover() != nil {
		*err = damagedWorkbook()
	}
}

type workbook struct {
	folder string
	book   *excelize.File
	rows   *excelize.Rows
	number int
}

func (w *workbook) open(file io.Reader, checked bool) error {
	copied, err := os.Create(filepath.Join(w.folder, "book.xlsx"))
	if err != nil {
		return err
	}
	defer copied.Close()
	size, err := io.Copy(copied, file)
	if err != nil {
		return err
	}
	if !checked {
		if err := checkArchive(copied, size); err != nil {
			return err
		}
	}
	// Excel shows its default date format in the order of each reader's own computer, which the file does not record.
	w.book, err = excelize.OpenFile(copied.Name(), excelize.Options{
		UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: spillSize, TmpDir: w.folder, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return damagedWorkbook()
	}
	return nil
}

func (w *workbook) sheet(name, toColumn string) (*sheet, error) {
	rows, err := w.book.Rows(name)
	if err != nil {
		return nil, damagedWorkbook()
	}
	w.closeRows()
	w.rows, w.number = rows, 0
	s := &sheet{name: name, read: w.next, close: w.close}
	return s, s.findHeader(toColumn)
}

func (w *workbook) next() (r row, err error) {
	defer blameWorkbook(&err)
	if !w.rows.Next() {
		if w.rows.Error() != nil {
			return r, damagedWorkbook()
		}
		return r, io.EOF
	}
	w.number++
	r.number, r.hidden = w.number, w.rows.GetRowOpts().Hidden
	if r.cells, err = w.rows.Columns(); err != nil {
		return r, damagedWorkbook()
	}
	return r, nil
}

func (w *workbook) closeRows() {
	if w.rows != nil {
		_ = w.rows.Close()
	}
}

func (w *workbook) close() {
	w.closeRows()
	if w.book != nil {
		_ = w.book.Close()
	}
	_ = os.RemoveAll(w.folder)
}

// removeOldScratch deletes what a killed process left of a workbook. A younger folder may be another process's.
func removeOldScratch() {
	folders, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, folder := range folders {
		if info, err := os.Lstat(folder); err == nil && time.Since(info.ModTime()) >= scratchAge {
			_ = os.RemoveAll(folder)
		}
	}
}
