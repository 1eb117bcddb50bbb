package apps

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

const (
	// A key that is slowed waits delayEach for every key that is waiting with it, so that more connections give no more
	// guesses. longestDelay is shorter than clients' timeouts, so the right key always gets through.
	shortestDelay, delayEach, longestDelay = time.Second, 100 * time.Millisecond, 5 * time.Second

	// An allowance of wrong keys comes back over this time.
	forgiveAfter                = time.Minute
	freeForClient, freeForTotal = 10, 600

	trustFor   = 24 * time.Hour
	remembered = 10_000 // clients with wrong keys, and as many with right ones
)

// A Brake slows the guessing of keys. It refuses none, so nobody can lock a right key out.
//
// Once a client has sent too many wrong keys, its right ones wait too. Otherwise a guesser would know a wrong key by
// the delay, and hang up at once. Only a key that has lately worked from that address passes, so that an app is not slowed by
// its neighbour's stale key. A Brake is safe for concurrent use.
type Brake struct {
	log      *slog.Logger
	logging  rate.Sometimes
	unlogged atomic.Int64 // wrong keys since the last line

	mu      sync.Mutex
	clients *simplelru.LRU[netip.Prefix, *mistakes]
	total   mistakes // for a guesser with many addresses
	trusted *simplelru.LRU[keyUse, time.Time]
}

type keyUse struct {
	client netip.Prefix
	caller Caller
}

// mistakes is a leaky bucket of wrong keys, which holds so many for free.
type mistakes struct {
	forgivenAt time.Time // when it will be empty
	waiting    int
}

func (m *mistakes) add(now time.Time, free time.Duration) {
	owed := max(m.forgivenAt.Sub(now), 0) + forgiveAfter/free
	m.forgivenAt = now.Add(min(owed, 2*forgiveAfter))
}

func (m *mistakes) tooMany(now time.Time, free time.Duration) bool {
	return m.forgivenAt.Sub(now) > forgiveAfter-forgiveAfter/free
}

// NewBrake returns a Brake that knows no client yet.
func NewBrake(log *slog.Logger) *Brake {
	b := &Brake{log: log, logging: rate.Sometimes{Interval: 10 * time.Second}}
	b.clients, _ = simplelru.NewLRU[netip.Prefix, *mistakes](remembered, nil) // it fails only for a size below 1
	b.trusted, _ = simplelru.NewLRU[keyUse, time.Time](remembered, nil)
	return b
}

// Wait delays the answer to a client that has shown a caller's key, or for the zero Caller a wrong one. If it fails
// with the context's error, the client must not be told which it was.
func (b *Brake) Wait(ctx context.Context, client netip.Prefix, caller Caller) error {
	err := b.wait(ctx, keyUse{client, caller})
	if err == nil && caller == (Caller{}) {
		b.unlogged.Add(1)
		b.logging.Do(func() { b.log.Warn("wrong key", "client", clientName(client), "count", b.unlogged.Swap(0)) })
	}
	return err
}

func (b *Brake) wait(ctx context.Context, use keyUse) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if brake := b.brakeOn(use); brake != nil {
		brake.waiting++
		delay := min(max(time.Duration(brake.waiting)*delayEach, shortestDelay), longestDelay)
		b.mu.Unlock()
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		b.mu.Lock()
		brake.waiting--
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	b.record(use)
	return nil
}

// brakeOn returns the mistakes for which a key must wait, or nil.
func (b *Brake) brakeOn(use keyUse) *mistakes {
	now := time.Now()
	if last, ok := b.trusted.Peek(use); ok && now.Sub(last) < trustFor {
		return nil
	}
	if own, ok := b.clients.Get(use.client); ok && own.tooMany(now, freeForClient) {
		return own
	}
	if b.total.tooMany(now, freeForTotal) {
		return &b.total
	}
	return nil
}

// record notes that a client is about to learn whether its key was right.
func (b *Brake) record(use keyUse) {
	now := time.Now()
	if use.caller != (Caller{}) {
		b.trusted.Add(use, now)
		return
	}
	own, ok := b.clients.Get(use.client)
	if !ok {
		own = &mistakes{}
		b.clients.Add(use.client, own)
	}
	if !own.tooMany(now, freeForClient) { // or one client could slow all others
		b.total.add(now, freeForTotal)
	}
	own.add(now, freeForClient)
}
