package bulk

import (
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"
	"math"

	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/store"
)

// A row file is a sheet as it was read, in which form erasure stores it. It is a gzip of storedRows, the header first.
type storedRow struct {
	Number                        int
	Cells                         []string
	Values                        map[int]float64
	Hidden, Stray, Header, Erased bool

	// These are the header's.
	Sheet         string
	To            []int
	Parts, Others []string
}

// A rowWriter makes a row file in the temporary folder. It keeps its first failure.
type rowWriter struct {
	file    *budget.TempFile
	packed  *gzip.Writer
	encoder *gob.Encoder
	err     error
}

func newRowWriter() (*rowWriter, error) {
	file, err := budget.NewTempFile()
	if err != nil {
		return nil, err
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	return &rowWriter{file: file, packed: packed, encoder: gob.NewEncoder(packed)}, nil
}

func (w *rowWriter) writeHeader(s *sheet) {
	w.err = w.encoder.Encode(storedRow{Sheet: s.name, Cells: s.header, To: s.to, Parts: s.parts, Others: s.others})
}

func (w *rowWriter) write(r row) error {
	w.err = cmp.Or(w.err, w.encoder.Encode(storedRow{Number: r.number, Cells: r.cells, Values: r.values, Hidden: r.hidden, Stray: r.stray, Header: r.header, Erased: r.erased}))
	return w.err
}

// finish returns the file's content.
func (w *rowWriter) finish() (io.Reader, error) {
	return io.NewSectionReader(w.file, 0, math.MaxInt64), w.packed.Close()
}

func (w *rowWriter) close() { w.file.Close() }

func openRowFile(file io.Reader, options Options) (*sheet, error) {
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, damagedRowFile(err)
	}
	decoder := gob.NewDecoder(unpacked)
	var header storedRow
	if err := decoder.Decode(&header); err != nil {
		return nil, damagedRowFile(err)
	}
	read := func() (row, error) {
		var r storedRow
		err := decoder.Decode(&r)
		if err != nil && !isEnd(err) {
			err = damagedRowFile(err)
		}
		return row{number: r.Number, cells: r.Cells, values: r.Values, hidden: r.Hidden, stray: r.Stray, header: r.Header, erased: r.Erased}, err
	}
	s := &sheet{name: header.Sheet, header: header.Cells, to: header.To, parts: header.Parts, others: header.Others, read: read, close: func() {}}
	if chosen := columnsCalled(s.header, options.ToColumn); chosen != nil && options.ToColumn != "" { // a draft may choose anew
		s.to = chosen
	}
	return s, nil
}

// damagedRowFile fails the job, unless it is the database that has failed.
func damagedRowFile(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return input.Invalidf("the stored job is damaged")
}
