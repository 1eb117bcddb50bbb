package testenv

import (
	"runtime/debug"
	"slices"
)

// Race reports whether the race detector is on, which changes what code costs in time and memory.
func Race() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Scaled is n, or a twentieth of it under the race detector, which would spend minutes inside SQLite.
func Scaled(n int) int {
	if Race() {
		return n / 20
	}
	return n
}
