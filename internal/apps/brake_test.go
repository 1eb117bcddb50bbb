package apps

import (
	"bytes"
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var guesser, stranger = Client("192.0.2.1:1"), Client("192.0.2.2:1")

func quietBrake() *Brake { return NewBrake(slog.New(slog.DiscardHandler)) }

func expectDelay(t *testing.T, b *Brake, client netip.Prefix, caller Caller, want time.Duration) {
	t.Helper()
	began := time.Now()
	if err := b.Wait(t.Context(), client, caller); err != nil || time.Since(began) != want {
		t.Errorf("%v from %v: %v after %v, want %v", caller, client, err, time.Since(began), want)
	}
}

func TestWrongKeysSlowOnlyTheirAddressAndOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		b := NewBrake(slog.New(slog.NewTextHandler(&log, nil)))
		expectDelay(t, b, guesser, Sender("neighbour"), 0)
		for range freeForClient {
			expectDelay(t, b, guesser, Caller{}, 0)
		}
		for range 1000 {
			expectDelay(t, b, guesser, Caller{}, time.Second)
		}
		expectDelay(t, b, stranger, Caller{}, 0)
		expectDelay(t, b, stranger, Admin(), 0)
		expectDelay(t, b, guesser, Sender("neighbour"), 0)
		expectDelay(t, b, guesser, Admin(), time.Second)
		expectDelay(t, b, guesser, Admin(), 0)
		if lines := strings.Count(log.String(), "client=192.0.2.1 count=10\n"); lines < 99 || strings.Count(log.String(), "\n") > 101 {
			t.Errorf("the log has %d lines for ten wrong keys each:\n%.300s", lines, &log)
		}
		time.Sleep(forgiveAfter + 10*time.Second)
		expectDelay(t, b, guesser, Sender("new"), 0)
	})
}

// guessesIn counts the answers that some connections get in a time, if each gives up on a guess after patience.
func guessesIn(t *testing.T, b *Brake, period, patience time.Duration, connections int) int {
	var answers atomic.Int64
	var guessing sync.WaitGroup
	end := time.Now().Add(period)
	for range connections {
		guessing.Go(func() {
			for time.Now().Before(end) && answers.Load() < 10_000 {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				if b.Wait(ctx, guesser, Caller{}) == nil {
					answers.Add(1)
				}
				cancel()
			}
		})
	}
	guessing.Wait()
	return int(answers.Load())
}

func TestNeitherManyConnectionsNorImpatienceBuyManyGuesses(t *testing.T) {
	for _, c := range []struct {
		connections int
		patience    time.Duration
		most        int
	}{{50, time.Hour, 750}, {500, time.Hour, 6600}, {50, 900 * time.Millisecond, 30}} {
		synctest.Test(t, func(t *testing.T) {
			if got := guessesIn(t, quietBrake(), time.Minute, c.patience, c.connections); got < freeForClient || got > c.most {
				t.Errorf("%+v: %d guesses in a minute", c, got)
			}
		})
	}
}

func TestAmidAFloodTheRightKeyWaitsLikeAWrongOneAndGetsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := quietBrake()
		var flood sync.WaitGroup
		defer flood.Wait()
		flood.Go(func() { guessesIn(t, b, 30*time.Second, time.Hour, 500) })
		time.Sleep(10*time.Second + time.Millisecond)
		expectDelay(t, b, guesser, Caller{}, longestDelay)
		expectDelay(t, b, guesser, Admin(), longestDelay)
		expectDelay(t, b, stranger, Admin(), 0)
	})
}

func TestAGuesserWithManyAddressesIsSlowedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := quietBrake(), time.Now()
		expectDelay(t, b, stranger, Admin(), 0)
		addr := netip.MustParseAddr("10.0.0.0")
		for range remembered + 1 {
			addr = addr.Next()
			_ = b.Wait(t.Context(), clientAt(addr), Caller{})
			if time.Since(began) > 0 {
				break
			}
		}
		if got := b.clients.Len(); got != freeForTotal+1 {
			t.Errorf("the first delay came with address %d", got)
		}
		expectDelay(t, b, stranger, Admin(), 0)
	})
}
