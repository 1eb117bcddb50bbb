package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mailq/internal/queue"
)

func (w *Watcher) checkBacklog(ctx context.Context) error {
	local := w.queue.LocalState(queue.Mail)
	if !local.Busy && local.Accepted == w.accepted && w.full.settled && w.stuck.settled {
		w.stalledSince = time.Time{}
		return nil
	}
	health, err := w.queue.Health(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(w.checkQueueLimit(ctx, health), w.checkProgress(ctx, health)); err != nil {
		return err
	}
	w.accepted = local.Accepted
	return nil
}

func (w *Watcher) checkQueueLimit(ctx context.Context, h queue.Health) error {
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

func (w *Watcher) checkProgress(ctx context.Context, h queue.Health) error {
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
	case now.Sub(w.stalledSince) < alertAfter:
		return nil
	}
	message := fmt.Sprintf("It holds %s, and nothing has gone out for %.0f minutes.", counted(h.Pending, "pending email"), stallAfter.Minutes())
	if h.Paused {
		message += " Sending is paused: POST /queue/resume starts it again."
	}
	return w.open(ctx, &w.stuck, w.stalledSince, Alert{Level: Error, Title: "The mail queue is stuck", Message: message})
}
