package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"mailq/internal/queue"
)

const (
	lookEvery = 10 * time.Second
	// patience is how long trouble must last to be worth an alert.
	patience   = time.Minute
	stallAfter = 15 * time.Minute
	// The gap between the two keeps a queue that hovers from raising alert after alert.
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
	accepted          int64 // LocalState.Accepted at the last look at the backlog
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
	for tick := time.Tick(lookEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if err := w.look(ctx); err != nil && ctx.Err() == nil {
			w.log.Warn("cannot check whether an alert is due", "error", err)
		}
	}
}

func (w *Watcher) look(ctx context.Context) error {
	err := errors.Join(w.lookAtSpace(ctx), w.lookAtBacklog(ctx), w.lookAtReputations(ctx))
	for _, r := range w.relays() {
		err = errors.Join(err, w.lookAtRelay(ctx, r), w.lookAtPauses(ctx, r))
	}
	for _, d := range w.digests {
		err = errors.Join(err, w.lookAtDeadLetters(ctx, d))
	}
	return err
}

func (w *Watcher) lookAtBacklog(ctx context.Context) error {
	local := w.queue.LocalState(queue.Mail)
	if !local.Busy && local.Accepted == w.accepted && w.full.settled && w.stuck.settled {
		w.stalledSince = time.Time{}
		return nil
	}
	health, err := w.queue.Health(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(w.lookAtRoom(ctx, health), w.lookAtFlow(ctx, health)); err != nil {
		return err
	}
	w.accepted = local.Accepted
	return nil
}

func (w *Watcher) lookAtRoom(ctx context.Context, h queue.Health) error {
	unsent := h.Pending + h.Scheduled
	message := fmt.Sprintf("It holds %s, and MAILQ_QUEUE_LIMIT is %s.", counted(unsent, "unsent email"), number(h.Limit))
	switch percent := 100 * unsent / h.Limit; {
	case percent >= nearlyFullPercent:
		return w.open(ctx, &w.full, w.queue.Now(), Alert{Level: Warning, Title: "The mail queue is nearly full", Message: message})
	case percent < roomyPercent:
		return w.close(ctx, &w.full, "The mail queue has room again", message)
	default:
		return nil
	}
}

func (w *Watcher) lookAtFlow(ctx context.Context, h queue.Health) error {
	stalled, err := w.queue.Stalled(ctx, stallAfter)
	now := w.queue.Now()
	switch {
	case err != nil:
		return err
	case !stalled:
		w.stalledSince = time.Time{}
		return w.close(ctx, &w.stuck, "The mail queue is moving again", "It holds "+counted(h.Pending, "pending email")+".")
	case w.stalledSince.IsZero(), h.RelaysUp() == 0 && len(h.Relays) > 0: // their outage has its own alert
		w.stalledSince = now
		return nil
	case now.Sub(w.stalledSince) < patience:
		return nil
	}
	message := fmt.Sprintf("It holds %s, and nothing has gone out for %.0f minutes.", counted(h.Pending, "pending email"), stallAfter.Minutes())
	if h.Paused {
		message += " Sending is paused: POST /queue/resume starts it again."
	}
	return w.open(ctx, &w.stuck, w.stalledSince, Alert{Level: Error, Title: "The mail queue is stuck", Message: message})
}
