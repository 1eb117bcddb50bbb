package budget

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets garbage grow as large as the live heap, which doubles every bound in this package. Past mostGarbage it gets
// only that much, or leastPercent of the live heap. Unlike a memory limit, this never makes the collector run without end.
const mostGarbage, leastPercent = 48 << 20, 20

// LimitGarbage sets the collector's pace after each collection, for the rest of the process.
func LimitGarbage() { adjustCollector(100) }

func adjustCollector(was int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := int(min(max(100*mostGarbage/(live[0].Value.Uint64()+1), leastPercent), 100))
	if percent != was { // setting it stops every goroutine
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), adjustCollector, percent)
}
