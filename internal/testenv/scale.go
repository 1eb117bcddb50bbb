package testenv

import (
	"runtime/debug"
	"slices"
)

// Scaled is n, or a twentieth of it under the race detector, which would spend minutes inside SQLite.
func Scaled(n int) int {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return n / 20
	}
	return n
}
