package lease

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const term = 15 * time.Second

func TestLeaseIsDistrustedBeforeItRunsOutAndTrustedOnceRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage atomic.Bool
		k := NewKeeper(term, func([]string) (map[string]bool, error) {
			if outage.Load() {
				return nil, errors.New("the database is out")
			}
			return map[string]bool{"job": true}, nil
		})
		go k.Run(t.Context())
		k.Keep("job", time.Now(), func() { t.Error("an outage is no proof that it is lost") })
		for _, step := range []struct {
			outage bool
			wait   time.Duration
			holds  bool
		}{{false, 10 * term, true}, {true, term / 2, true}, {true, term / 3, false}, {false, term / 5, true}} {
			outage.Store(step.outage)
			time.Sleep(step.wait)
			if synctest.Wait(); k.Holds("job") != step.holds {
				t.Fatalf("%+v: got the opposite", step)
			}
		}
	})
}

func TestLeaseWithoutATermEndsOnlyWhenARenewalFindsItGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, losses := NewKeeper(0, func([]string) (map[string]bool, error) { return map[string]bool{"kept": true}, nil }), 0
		for _, claim := range []string{"kept", "erased", "forgotten"} {
			k.Keep(claim, time.Now(), func() { losses++ })
		}
		k.Forget("forgotten")
		k.Run(t.Context())
		if time.Sleep(time.Hour); !k.Holds("erased") {
			t.Error("it ran out")
		}
		if err := errors.Join(k.Renew(), k.Renew()); err != nil || losses != 1 || !k.Holds("kept") || k.Holds("erased") {
			t.Errorf("got %v, and %d losses", err, losses)
		}
	})
}
