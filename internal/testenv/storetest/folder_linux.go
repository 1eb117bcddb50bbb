package storetest

import "syscall"

// fastFolder is in memory, where an fsync costs nothing, if that has so much room that mailq refuses no mail.
// Else it is "", the usual temporary folder.
func fastFolder() string {
	const memory = "/dev/shm"
	var disk syscall.Statfs_t
	if syscall.Statfs(memory, &disk) != nil || float64(disk.Bavail)*float64(disk.Bsize) < 4e9 {
		return ""
	}
	return memory
}
