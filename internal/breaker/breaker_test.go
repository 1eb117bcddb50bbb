package breaker

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// How the breaker fares against whole relays is tested with the queue. These are its edges.

var (
	shop    = Stream{App: "shop", Domain: "shop.example"}
	start   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	refused = &Fault{Blame: Unclear, Step: Recipient, Permanent: true, Code: "550", Reply: "550 Not for ana@example.org"}
	quota   = &Fault{Blame: Limit, Code: "454", Reply: "454 Quota"}
)

// A trial is a breaker with a clock.
type trial struct {
	*Breaker
	now  time.Time
	jobs int64
}

func newTrial(longestPause time.Duration) *trial {
	return &trial{Breaker: New("relay", longestPause), now: start}
}

func (t *trial) send(to string, f *Fault) { t.sendBegun(0, to, f) }

func (t *trial) sendBegun(ago time.Duration, to string, f *Fault) {
	t.jobs, t.now = t.jobs+1, t.now.Add(time.Millisecond)
	t.Record(t.now, Send{Job: t.jobs, Stream: shop, Began: t.now.Add(-ago), Results: []Result{{to, f, &Streak{}}}})
}

func (t *trial) holds(to string) bool { return t.Hold(shop.Group().To(to), false) != nil }

func TestProbesDoubleUpToThirtySecondsOrTheLongestBackoff(t *testing.T) {
	for longest, want := range map[time.Duration][]int{time.Hour: {1, 2, 4, 8, 16, 30, 30}, 3 * time.Second: {1, 2, 3, 3}} {
		b := newTrial(longest)
		b.send("", quota)
		var got []int
		for range want {
			next := b.Hold(shop.Group(), false).NextProbe
			got, b.now = append(got, int(next.Sub(b.now).Round(time.Second).Seconds())), next
			b.Probe(b.now, shop.Group())
			b.send("", quota)
		}
		if !slices.Equal(got, want) {
			t.Errorf("rests of %v s, want %v", got, want)
		}
	}
}

func TestSendThatWasAlreadyInFlightLiftsNoPause(t *testing.T) {
	b := newTrial(time.Hour)
	b.send("", quota)
	if b.sendBegun(time.Second, "bo@example.org", nil); !b.holds("bo@example.org") {
		t.Error("an older send lifted the pause")
	}
	if b.send("bo@example.org", nil); b.holds("bo@example.org") {
		t.Error("a later send did not")
	}
}

func TestAddressIsPausedInAnyLetterCaseUntilItIsErased(t *testing.T) {
	b := newTrial(time.Hour)
	for _, to := range []string{"ana@example.org", "Ana@example.org", "ana@EXAMPLE.org"} {
		b.send(to, refused)
	}
	if b.send("bo@example.org", nil); !b.holds("ANA@example.org") || b.holds("bo@example.org") {
		t.Fatalf("the pauses are %+v", b.Status(b.now).All())
	}
	if b.Forget("Ana@example.org"); len(b.Status(b.now).All()) > 0 {
		t.Errorf("after erasure the pauses are %+v", b.Status(b.now).All())
	}
}

func TestPauseThatBeginsAfterAnErasureDoesNotQuoteTheAddress(t *testing.T) {
	b := newTrial(time.Hour)
	for _, to := range []string{"bo@example.org", "cy@example.org", "ana@example.org"} {
		b.send(to, refused)
	}
	b.Forget("Ana@example.org")
	b.Advance(b.now.Add(quietPeriod))

	pauses := b.Status(b.now).All()
	if len(pauses) == 0 {
		t.Fatal("nothing is paused")
	}
	for _, p := range pauses {
		if p.Fault.Reply != refused.Code {
			t.Errorf("a pause shows the reply %q", p.Fault.Reply)
		}
	}
}

func TestMemoryIsBoundedAndOldEvidenceIsForgotten(t *testing.T) {
	b := newTrial(time.Hour)
	for i := range 2 * maxRuns {
		for range fewRefusals {
			b.send(fmt.Sprintf("user@%d.example", i), refused)
		}
		b.send("bo@example.org", nil)
		b.Advance(b.now)
	}
	if len(b.runs) > maxRuns+2 || len(b.pauses) != maxPauses {
		t.Errorf("%d runs and %d pauses", len(b.runs), len(b.pauses))
	}
	b.now = b.now.Add(2 * evidenceLasts)
	if b.send("bo@example.org", nil); !b.Calm() {
		t.Errorf("hours later, %d runs and %d pauses", len(b.runs), len(b.pauses))
	}
}
