//go:build !windows

package budget

import (
	"errors"
	"os"
)

// namelessFile returns a file in the temporary folder that has no name, so that not even a kill leaves its bytes behind.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "mailq-spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
