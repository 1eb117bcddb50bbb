//go:build linux

package main

import (
	"sync"
	"syscall"
	"time"

	"mailq/internal/testenv/syscallgate"
)

// A slowDisk adds a delay to each fsync and fdatasync of a server, and to no other call.
type slowDisk struct {
	delay time.Duration

	mu    sync.Mutex
	added samples // milliseconds, for each call
}

func (d *slowDisk) gate() *syscallgate.Gate {
	return &syscallgate.Gate{Numbers: []int{syscall.SYS_FSYNC, syscall.SYS_FDATASYNC}, Decide: d.hold}
}

func (d *slowDisk) hold(syscallgate.Call) syscall.Errno {
	began := time.Now()
	timer, err := newPreciseTimer()
	if err != nil {
		return syscall.EIO
	}
	defer timer.close()
	timer.sleepUntil(began.Add(d.delay))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.added = append(d.added, millis(time.Since(began)))
	return 0
}

// report shows that the delay was really added, and how often.
func (d *slowDisk) report(f figures) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f.add("fsyncs", float64(len(d.added)))
	f.add("added to an fsync, median, ms", d.added.median())
}
