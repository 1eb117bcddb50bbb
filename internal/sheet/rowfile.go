package sheet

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

// A row file is a sheet as it was read, which can be stored without some of its rows. It is a gzip of gob values: a
// storedHeader, and then Rows. The names of their fields are therefore part of the format.
type storedHeader struct {
	Sheet         string
	Cells         []string
	To            []int
	Parts, Others []string
}

// A RowWriter makes a row file in the temporary folder. It keeps its first failure.
type RowWriter struct {
	file    *budget.TempFile
	packed  *gzip.Writer
	encoder *gob.Encoder
	err     error
}

// NewRowWriter returns a RowWriter, which the caller closes.
func NewRowWriter() (*RowWriter, error) {
	file, err := budget.NewTempFile()
	if err != nil {
		return nil, err
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	return &RowWriter{file: file, packed: packed, encoder: gob.NewEncoder(packed)}, nil
}

// WriteHeader comes before the rows.
func (w *RowWriter) WriteHeader(s *Sheet) {
	w.err = w.encoder.Encode(storedHeader{s.Name, s.Header, s.AddressColumns, s.Parts, s.Others})
}

// Write adds a row.
func (w *RowWriter) Write(r Row) error {
	w.err = cmp.Or(w.err, w.encoder.Encode(r))
	return w.err
}

// Finish returns the file's content.
func (w *RowWriter) Finish() (io.Reader, error) {
	return io.NewSectionReader(w.file, 0, math.MaxInt64), w.packed.Close()
}

// Close removes the file.
func (w *RowWriter) Close() { w.file.Close() }

// OpenRowFile reads what a RowWriter has written. With toColumn, another column holds the address.
func OpenRowFile(file io.Reader, toColumn string) (*Sheet, error) {
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, damagedRowFile(err)
	}
	decoder := gob.NewDecoder(unpacked)
	var header storedHeader
	if err := decoder.Decode(&header); err != nil {
		return nil, damagedRowFile(err)
	}
	read := func() (r Row, err error) {
		if err = decoder.Decode(&r); err != nil && !isEnd(err) {
			err = damagedRowFile(err)
		}
		return r, err
	}
	s := &Sheet{Name: header.Sheet, Header: header.Cells, AddressColumns: header.To, Parts: header.Parts, Others: header.Others, read: read, Close: func() {}}
	if chosen := ColumnsCalled(s.Header, toColumn); chosen != nil && toColumn != "" {
		s.AddressColumns = chosen
	}
	return s, nil
}

// damagedRowFile blames the file, unless it is the database that has failed.
func damagedRowFile(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return input.Invalidf("the stored job is damaged")
}
