// Package lease keeps this node's claims alive, and knows which of them still hold.
package lease

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A Renewal extends claims in the database, and says which of them nothing has erased or taken over.
type Renewal[Claim comparable] func([]Claim) (held map[Claim]bool, err error)

// A Keeper is safe for concurrent use.
type Keeper[Claim comparable] struct {
	term  time.Duration
	renew Renewal[Claim]

	mu     sync.Mutex
	leases map[Claim]lease
}

type lease struct {
	asked time.Time // when it was last claimed or renewed, on our own clock
	lost  func()
}

// NewKeeper takes the term, which is how long a claim or renewal holds. With zero, no other node shares the database,
// and leases never run out.
func NewKeeper[Claim comparable](term time.Duration, renew Renewal[Claim]) *Keeper[Claim] {
	return &Keeper[Claim]{term: term, renew: renew, leases: map[Claim]lease{}}
}

// Keep starts renewing a claim. asked is when the claim was requested, since its lease cannot have begun earlier. If a
// renewal finds the claim gone, it calls lost, unless that is nil. lost must not call the Keeper.
func (k *Keeper[Claim]) Keep(claim Claim, asked time.Time, lost func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.leases[claim] = lease{asked, lost}
}

// Forget stops renewing a claim.
func (k *Keeper[Claim]) Forget(claim Claim) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.leases, claim)
}

// Holds reports whether a claim is still ours. It stops trusting a lease a fifth of the term early, which leaves time
// for what is done under it to take effect.
func (k *Keeper[Claim]) Holds(claim Claim) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	l, kept := k.leases[claim]
	return kept && (k.term == 0 || time.Since(l.asked) < k.term*4/5)
}

// Run renews the leases in good time, until ctx ends. It returns at once if they never run out.
func (k *Keeper[Claim]) Run(ctx context.Context) {
	for tick := time.Tick(k.term / 5); tick != nil; {
		select {
		case <-tick:
			_ = k.Renew() // failing that, they run out by themselves
		case <-ctx.Done():
			return
		}
	}
}

// Renew extends every lease now, and so learns of the claims that are gone.
func (k *Keeper[Claim]) Renew() error {
	k.mu.Lock()
	claims := slices.Collect(maps.Keys(k.leases))
	k.mu.Unlock()
	if len(claims) == 0 {
		return nil
	}
	asked := time.Now()
	held, err := k.renew(claims)
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, claim := range claims {
		switch l, kept := k.leases[claim]; {
		case !kept:
		case held[claim]:
			k.leases[claim] = lease{asked, l.lost}
		default:
			if delete(k.leases, claim); l.lost != nil {
				l.lost()
			}
		}
	}
	return nil
}
