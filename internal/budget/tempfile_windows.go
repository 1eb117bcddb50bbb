package budget

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// namelessFile returns a file in the temporary folder that the system deletes once it is closed, by a kill too.
func namelessFile() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "mailq-spool-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
