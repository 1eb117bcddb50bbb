//go:build linux

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

type usage struct {
	cpu    time.Duration
	peakMB float64
}

// usageOf covers a process and its children. Memory is the process's peak plus each child's present share (Pss):
// adding up the children's peaks would count the pages that they share a hundred times.
func usageOf(pid int) usage {
	const tick = 10 * time.Millisecond // USER_HZ
	self := strconv.Itoa(pid)
	total := usage{peakMB: megabytesIn("/proc/"+self+"/status", "VmHWM")}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat")
		// Counted from the field after the name, 1 is the parent, and 11 to 14 are the CPU times of the process and of
		// its ended children. See proc(5).
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 15 || filepath.Base(dir) != self && fields[1] != self {
			continue
		}
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			total.cpu += time.Duration(ticks) * tick
		}
		if fields[1] == self {
			total.peakMB += megabytesIn(dir+"/smaps_rollup", "Pss")
		}
	}
	return total
}

// valueIn returns what follows key on the first line of text that starts with it.
func valueIn(text []byte, key string) string {
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+key)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, ": \t")
}

func megabytesIn(path, key string) float64 {
	text, _ := os.ReadFile(path)
	kibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(valueIn(text, key+":"), " kB"), 64)
	return kibibytes * 1024 / mb
}
