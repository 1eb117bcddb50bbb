package bulk

import (
	"os"
	"path/filepath"
	"time"
)

const scratchPattern, scratchAge = "mailq-xlsx-*", time.Hour

// A scratch file has no name where the system allows that, so a killed process leaves no addresses behind.
type scratch struct {
	*os.File
	named bool
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", scratchPattern)
	if err != nil {
		return nil, err
	}
	return &scratch{file, os.Remove(file.Name()) != nil}, nil
}

func (s *scratch) discard() {
	if s == nil {
		return
	}
	if _ = s.Close(); s.named {
		_ = os.Remove(s.Name())
	}
}

// removeOldScratch deletes what a killed process left of a workbook. A younger one may be another process's.
func removeOldScratch() {
	leftovers, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, leftover := range leftovers {
		if info, err := os.Lstat(leftover); err == nil && time.Since(info.ModTime()) >= scratchAge {
			_ = os.RemoveAll(leftover)
		}
	}
}
