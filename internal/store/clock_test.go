package store

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowAnswerDoesNotPutTheClockBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock(nil)
		for _, poll := range []struct {
			ahead, out, back time.Duration // the database's clock, and the ways there and back
			want             time.Duration // how far ahead this node then takes it to be
			rewinds          bool
		}{
			{ahead: time.Hour, back: 300 * time.Millisecond, want: time.Hour - 300*time.Millisecond},
			{ahead: time.Hour, out: time.Millisecond, want: time.Hour},
			{ahead: time.Hour, back: 900 * time.Millisecond, want: time.Hour},
			{ahead: time.Hour, out: time.Minute, back: time.Minute, want: time.Hour},
			{ahead: 2 * time.Hour, want: 2 * time.Hour},
			{back: 5 * time.Second, rewinds: true},
		} {
			asked := time.Now()
			time.Sleep(poll.out)
			reading := time.Now().Add(poll.ahead).UnixMicro()
			time.Sleep(poll.back)
			c.set(reading, asked)
			if got := time.UnixMicro(c.origin.Load()).Sub(c.started); got != poll.want || (len(c.wentBack) > 0) != poll.rewinds {
				t.Errorf("%+v: got %v, and %d signals", poll, got, len(c.wentBack))
			}
		}
	})
}
