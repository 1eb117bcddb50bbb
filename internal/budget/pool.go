package budget

import (
	"context"
	"slices"
	"sync"
	"time"
)

// patience bounds a wait for a share.
const patience = 2 * time.Minute

// A pool is an amount that apps share. An app may hold half of what the others leave, so it need not be known how
// many apps there are, and whoever comes next finds room. An app's only hold may be larger.
type pool struct {
	mu      sync.Mutex
	free    int64
	held    map[string]int64
	waiting []*waiter // in the order of their turns
}

// A hold is a part of a pool.
type hold struct {
	pool *pool
	app  string
	size int64
}

type waiter struct {
	hold
	granted chan struct{}
}

func newPool(total int64) *pool { return &pool{free: total, held: map[string]int64{}} }

// try takes size if the app's share has room for it now.
func (p *pool) try(app string, size int64) (hold, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := (hold{p, app, size}); p.grant(h) {
		return h, nil
	}
	return hold{}, ErrBusy
}

// take waits for size, behind the app's own earlier requests. It fails with ErrBusy or the context's error.
func (p *pool) take(ctx context.Context, app string, size int64) (hold, error) {
	w := &waiter{hold{p, app, size}, make(chan struct{})}
	p.mu.Lock()
	if len(p.waiting) == 0 && p.grant(w.hold) {
		p.mu.Unlock()
		return w.hold, nil
	}
	p.waiting = append(p.waiting, w)
	p.grantWaiting()
	p.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrBusy)
	defer cancel()
	select {
	case <-w.granted:
		return w.hold, nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiting, w)
	if i < 0 { // it was granted meanwhile
		return w.hold, nil
	}
	p.waiting = slices.Delete(p.waiting, i, i+1)
	p.grantWaiting()
	return hold{}, context.Cause(ctx)
}

func (p *pool) grant(h hold) bool {
	held, left := p.held[h.app], p.free-h.size
	if left < 0 || held > 0 && held+h.size > left {
		return false
	}
	p.held[h.app], p.free = held+h.size, left
	return true
}

// grantWaiting serves each app in its own order. While one waits with nothing, those that hold something get no more.
func (p *pool) grantWaiting() {
	var stuck []string
	starving := false
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		if slices.Contains(stuck, w.app) {
			return false
		}
		emptyHanded := p.held[w.app] == 0
		if (emptyHanded || !starving) && p.grant(w.hold) {
			close(w.granted)
			return true
		}
		stuck, starving = append(stuck, w.app), starving || emptyHanded
		return false
	})
}

// release does nothing to the zero hold.
func (h hold) release() {
	p := h.pool
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free += h.size
	if p.held[h.app] -= h.size; p.held[h.app] == 0 {
		delete(p.held, h.app)
	}
	p.sendToBack(h.app)
	p.grantWaiting()
}

// sendToBack ends an app's turn.
func (p *pool) sendToBack(app string) {
	var own []*waiter
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		if w.app == app {
			own = append(own, w)
		}
		return w.app == app
	})
	p.waiting = append(p.waiting, own...)
}
