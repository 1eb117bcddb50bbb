//go:build linux || darwin || freebsd

package store

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// diskSpace leaves out the blocks that only root may use, as df does in its percentage.
//
//nolint:unconvert // the fields' types differ between systems
func diskSpace(folder string) (free, total int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(folder, &stat)
	free = int64(stat.Bavail) * int64(stat.Bsize)
	return free, free + int64(stat.Blocks-stat.Bfree)*int64(stat.Bsize), err
}

// lockDatabase locks a byte of the database itself, far from those that SQLite locks, until the file is closed.
// The lock belongs to the descriptor, since SQLite's unlocking would release one that belongs to the process.
// Closing the file drops SQLite's locks in this process, so that must wait until its connections are closed.
func lockDatabase(path string) (*os.File, error) {
	setDescriptorLock, supported := map[string]int{"linux": 37, "darwin": 90}[runtime.GOOS] // F_OFD_SETLK
	if !supported {
		return nil, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(file.Fd(), setDescriptorLock, &unix.Flock_t{Type: unix.F_WRLCK, Start: 1 << 62, Len: 1})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return file, errInUse
	}
	return file, nil // a file system without such locks is left to the lock file
}
