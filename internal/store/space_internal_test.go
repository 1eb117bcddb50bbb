package store

import (
	"testing"
	"time"
)

func TestTheLadderSuitsDisksOfAnySize(t *testing.T) {
	const mb, gb = 1e6, 1e9
	for _, c := range []struct {
		size, free int64
		taking     Rung
		filling    bool
	}{
		{20 * mb, 19 * mb, BulkMail, false},
		{20 * mb, 9 * mb, OrdinaryMail, true},
		{20 * mb, 7.5 * mb, HighMail, true},
		{20 * mb, 6.5 * mb, Reserved, true},
		{10 * gb, 2.2 * gb, BulkMail, false},
		{10 * gb, 2 * gb, OrdinaryMail, true},
		{10 * gb, 300 * mb, OrdinaryMail, true},
		{10 * gb, 250 * mb, HighMail, true},
		{10 * gb, 60 * mb, Reserved, true},
		{500 * gb, 75 * gb, BulkMail, true},
		{500 * gb, 3 * gb, BulkMail, true},
		{500 * gb, 1 * gb, OrdinaryMail, true},
		{0, 0, OrdinaryMail, false}, // a file system that cannot say
	} {
		g := gauge{diskSize: c.size, diskFree: c.free}
		if space := g.tightest(time.Now()); space.Taking != c.taking || space.Filling() != c.filling || !g.fits(need{rung: Reserved, bytes: 1000}) {
			t.Errorf("with %d of %d free: %+v", c.free, c.size, space)
		}
	}
}

func TestACheckpointChangesNoRoomForATempFile(t *testing.T) {
	const mb = 1 << 20
	before := gauge{diskSize: 30 * mb, diskFree: 14 * mb, usage: usage{pages: 9 * mb, reusable: 3 * mb, file: 11 * mb, log: 4 * mb}}
	after := gauge{diskSize: 30 * mb, diskFree: 17 * mb, usage: usage{pages: 9 * mb, reusable: 3 * mb, file: 12 * mb}}
	for size, want := range map[int64]bool{mb: true, 6 * mb: true, 8 * mb: false} {
		if a, b := before.fitsTempFile(size), after.fitsTempFile(size); a != want || b != want {
			t.Errorf("%d bytes: %t before and %t after, want %t", size, a, b, want)
		}
	}
}
