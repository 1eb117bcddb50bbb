package bulk

import (
	"os"
	"path/filepath"
	"time"
)

const scratchPattern, scratchAge = "mailq-xlsx-*", time.Hour

// removeOldScratch deletes the folders in which the first release unpacked workbooks, if it was killed.
// A younger one may be another process's.
func removeOldScratch() {
	leftovers, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, leftover := range leftovers {
		if info, err := os.Lstat(leftover); err == nil && time.Since(info.ModTime()) >= scratchAge {
			_ = os.RemoveAll(leftover)
		}
	}
}
