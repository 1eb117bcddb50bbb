//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// levelGrowth is how much a vital sign may grow from the second quarter of a soak to the last, and count as level.
const levelGrowth = 1.2

// vitals are what must not grow while mailq runs under steady load. Their samples are oldest first.
type vitals struct{ memory, goroutines, files, database samples }

func (v *vitals) sample(ctx context.Context, t *trial) error {
	metrics, err := t.api.get(ctx, "/metrics")
	if err != nil {
		return err
	}
	goroutines, err := strconv.ParseFloat(valueIn(metrics, "go_goroutines "), 64)
	if err != nil {
		return fmt.Errorf("go_goroutines in /metrics: %w", err)
	}
	proc := fmt.Sprintf("/proc/%d/", t.servers[0].cmd.Process.Pid)
	files, err := os.ReadDir(proc + "fd")
	if err != nil {
		return err
	}
	v.memory = append(v.memory, megabytesIn(proc+"status", "VmRSS"))
	v.goroutines = append(v.goroutines, goroutines)
	v.files = append(v.files, float64(len(files)))

	if paths, _ := filepath.Glob(t.sqlitePath() + "*"); len(paths) > 0 {
		var size int64
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				size += info.Size()
			}
		}
		v.database = append(v.database, float64(size)/mb)
	}
	return nil
}

// print returns an error that names what grows.
func (v *vitals) print() (growth error) {
	var rows [][]string
	add := func(name string, s samples) {
		if len(s) < 4 {
			return
		}
		// The first quarter is warm-up.
		early, late := s[len(s)/4:len(s)/2], s[len(s)*3/4:]
		verdict := "level"
		if late.median() > early.median()*levelGrowth {
			verdict, growth = "**grows**", errors.Join(growth, fmt.Errorf("not level: %s", name))
		}
		rows = append(rows, []string{name, early.String(), late.String(), verdict})
	}
	add("RSS, MB", v.memory)
	add("goroutines", v.goroutines)
	add("open files", v.files)
	add("SQLite files, MB", v.database)
	printTable([]string{"", "Second quarter", "Last quarter", fmt.Sprintf("Within %g×", levelGrowth)}, rows)
	return growth
}
