package notify

import (
	"context"
	"time"

	"mailq/internal/mail"
)

const (
	// staleViewLasts is how long another node may go on seeing trouble that is over: a relay's longest pause, and a bit.
	staleViewLasts = 6 * time.Minute
	// An incident that was opened this long before our trouble began is an earlier one, which its node never closed.
	abandonedAfter = time.Hour
)

// An incident is trouble that gets one alert and one recovery, however many nodes see it. They agree through a
// mark: the time at which it was opened, or minus the time at which it was closed.
type incident struct {
	name string
	// settled means that this node has nothing to close. It starts false, since an earlier run may have.
	settled bool
	// reported means that this node has seen it open, or opened it.
	reported bool
}

// open raises the alert for trouble that this node has seen since a time, unless some node has.
func (w *Watcher) open(ctx context.Context, i *incident, since time.Time, a Alert) error {
	mark, err := w.queue.Mark(ctx, i.name)
	if err != nil {
		return err
	}
	now, changed := w.queue.Now(), time.UnixMicro(max(mark, -mark))
	isOpen := mark > 0 && (i.reported || since.Sub(changed) < abandonedAfter)
	if isStaleView := mark < 0 && since.Before(changed) && now.Sub(changed) < staleViewLasts; isStaleView {
		return nil
	}
	if !isOpen {
		if err := w.announce(ctx, i.name, mark, now.UnixMicro(), a); err != nil {
			return err
		}
	}
	i.settled, i.reported = false, true
	return nil
}

// close tells of the recovery, unless some node has. A node that never saw the trouble has no say in its end.
func (w *Watcher) close(ctx context.Context, i *incident, title, message string) error {
	if i.settled {
		return nil
	}
	mark, err := w.queue.Mark(ctx, i.name)
	if err == nil && mark > 0 {
		err = w.announce(ctx, i.name, mark, -w.queue.Now().UnixMicro(), Alert{Level: Info, Title: title, Message: message})
	}
	if err == nil {
		i.settled, i.reported = true, false
	}
	return err
}

// announce queues an alert, ahead of the app's, if this node is the first to move the mark.
func (w *Watcher) announce(ctx context.Context, mark string, from, to int64, a Alert) error {
	a.At = w.queue.Now()
	return w.queue.MoveMark(ctx, mark, from, to, w.chats.Drafts(a, mail.High))
}
