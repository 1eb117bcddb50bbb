//go:build linux

package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A preciseTimer is a timerfd. Go's own timers fire up to a millisecond late, which is too much for a 2 ms delay.
type preciseTimer struct {
	fd     int
	expiry *os.File
}

func newPreciseTimer() (preciseTimer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return preciseTimer{}, err
	}
	return preciseTimer{fd, os.NewFile(uintptr(fd), "timerfd")}, nil
}

func (t preciseTimer) sleepUntil(due time.Time) {
	if wait := time.Until(due); wait > 0 {
		_ = unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil)
		var count [8]byte
		_, _ = t.expiry.Read(count[:])
	}
}

func (t preciseTimer) close() { _ = t.expiry.Close() }
