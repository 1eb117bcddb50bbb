//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// hardware describes this machine, and the file system that holds the queues.
func hardware(dir string) string {
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk)
	kind, known := map[uint32]string{
		unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "XFS", unix.BTRFS_SUPER_MAGIC: "Btrfs",
		unix.OVERLAYFS_SUPER_MAGIC: "overlayfs",
		unix.TMPFS_MAGIC:           "tmpfs, where fsync is free: set TMPDIR to a folder on a disk",
	}[uint32(disk.Type)]
	if !known {
		kind = fmt.Sprintf("file system %#x", disk.Type)
	}
	return fmt.Sprintf("%d × %s, %.0f GB of memory, Linux %s, %s, queues on %s", runtime.NumCPU(),
		valueIn(cpus, "model name"), megabytesIn("/proc/meminfo", "MemTotal")/1000, bytes.TrimSpace(kernel),
		runtime.Version(), kind)
}
