//go:build linux || darwin || freebsd

package store

import "golang.org/x/sys/unix"

//nolint:unconvert // the fields' types differ between systems
func diskSpace(folder string) (free, total int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(folder, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), int64(stat.Blocks) * int64(stat.Bsize), err
}
