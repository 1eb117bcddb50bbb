package budget

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

// ErrNoTempSpace wraps a failure to keep bytes in the temporary folder.
var ErrNoTempSpace = errors.New("the temporary folder is full or cannot be written")

// tempGuard belongs to the process, as the temporary folder does.
var tempGuard atomic.Pointer[func(bytes int) error]

// GuardTempFiles has every later write to a TempFile ask first whether there is room for it.
func GuardTempFiles(roomFor func(bytes int) error) { tempGuard.Store(&roomFor) }

// A TempFile is in the temporary folder until it is closed, or the process ends in any way.
type TempFile struct {
	io.ReaderAt
	file *os.File
}

// NewTempFile fails with ErrNoTempSpace.
func NewTempFile() (*TempFile, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, noTempSpace(err)
	}
	return &TempFile{file, file}, nil
}

// Write fails with ErrNoTempSpace.
func (f *TempFile) Write(p []byte) (n int, err error) {
	if roomFor := tempGuard.Load(); roomFor != nil {
		err = (*roomFor)(len(p))
	}
	if err == nil {
		n, err = f.file.Write(p)
	}
	return n, noTempSpace(err)
}

// Close does nothing to a nil TempFile.
func (f *TempFile) Close() {
	if f != nil {
		_ = f.file.Close()
	}
}

func noTempSpace(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNoTempSpace, err)
}
