package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"mailq/internal/queue"
)

const (
	checkEvery = 10 * time.Second
	// alertAfter is how long trouble must last to be worth an alert.
	alertAfter = time.Minute
	stallAfter = 15 * time.Minute
	// The gap between the two keeps a queue that stays near one of them from raising alert after alert.
	nearlyFullPercent, roomyPercent = 90, 75
)

// A Watcher raises mailq's own alerts. It asks the database only while this node's memory says that something is
// going on, so an idle queue is left asleep.
type Watcher struct {
	queue  *queue.EmailQueue
	relays func() []queue.RelayHealth
	space  func() queue.Space
	chats  Chats
	log    *slog.Logger

	pauses            map[string]*incident // by name
	full, stuck       incident
	filling, refusing shortage
	stalledSince      time.Time
	accepted          int64 // LocalState.Accepted at the last check of the backlog
	digests           []*digest
	reputations       map[string]*reputation // by app
}

// NewWatcher makes a watcher that tells chats.
func NewWatcher(q *queue.EmailQueue, chats Chats, log *slog.Logger) *Watcher {
	return &Watcher{
		queue: q, relays: q.Relays, space: q.Space, chats: chats, log: log,
		pauses: map[string]*incident{}, full: incident{name: "full"}, stuck: incident{name: "stuck"},
		filling: shortage{incident: incident{name: "disk filling"}}, refusing: shortage{incident: incident{name: "disk full"}},
		reputations: map[string]*reputation{},
		// The chats' own lanes are left out: a failed alert raises no alert.
		digests: []*digest{{lane: queue.Mail, noun: "email"}, {lane: webhookLane, noun: "webhook"}},
	}
}

// Run watches until ctx ends. With no chat to tell, it returns at once.
func (w *Watcher) Run(ctx context.Context) {
	if len(w.chats) == 0 {
		return
	}
	for tick := time.Tick(checkEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if err := w.checkAll(ctx); err != nil && ctx.Err() == nil {
			w.log.Warn("cannot check whether an alert is due", "error", err)
		}
	}
}

func (w *Watcher) checkAll(ctx context.Context) error {
	err := errors.Join(w.checkSpace(ctx), w.checkBacklog(ctx), w.checkReputations(ctx))
	for _, r := range w.relays() {
		err = errors.Join(err, w.checkRelay(ctx, r), w.checkPauses(ctx, r))
	}
	for _, d := range w.digests {
		err = errors.Join(err, w.checkDeadLetters(ctx, d))
	}
	return err
}
