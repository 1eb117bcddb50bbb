package queue

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mailq/internal/store"
)

// Pause holds all mail, on every node and across restarts. Accepting goes on.
func (q *EmailQueue) Pause() error { return q.setPause(store.Paused) }

// Resume ends a pause.
func (q *EmailQueue) Resume() error { return q.setPause(store.Running) }

func (q *EmailQueue) setPause(pause store.Pause) error {
	defer q.repoll.raise()
	if err := q.store.SetPause(pause); err != nil {
		return err
	}
	q.pause.Store(int64(pause))
	q.log.Info("pause changed", "paused", pause != store.Running)
	return nil
}

// holds reports whether the queue or the app is paused.
func (q *EmailQueue) holds(track store.Track) bool {
	return track.Lane == Mail && store.Pause(q.pause.Load()) != store.Running || q.holdsApp(track)
}

// Flush probes paused relays, and makes jobs that are backing off due now. It returns how many those were.
func (q *EmailQueue) Flush(ctx context.Context) (int, error) {
	defer q.repoll.raise()
	return q.store.Flush(ctx)
}

// Cancel makes sure that nobody gets a message, or fails with ErrTooLate.
func (q *EmailQueue) Cancel(ctx context.Context, id ID) error {
	defer q.roomMade.raise()
	status, err := q.amend(ctx, id, func() (bool, error) {
		canceled, err := q.store.Cancel(ctx, Filter{IDs: []ID{id}})
		return canceled == 1, err
	})
	if status == Canceled {
		return nil
	}
	return err
}

// CancelAll stops an app's bulk jobs, cancels all its mail that no sender has taken, and returns how much mail that was.
func (q *EmailQueue) CancelAll(ctx context.Context, app string) (int, error) {
	ctx = context.WithoutCancel(ctx) // a million jobs outlast many a caller's patience
	defer q.roomMade.raise()
	defer q.holdApp(app)()
	q.recallMail(ctx)
	return q.store.CancelAll(ctx, app)
}

// Reschedule moves a message that could still be canceled to another time.
func (q *EmailQueue) Reschedule(ctx context.Context, id ID, at time.Time) error {
	defer q.repoll.raise()
	_, err := q.amend(ctx, id, func() (bool, error) { return q.store.Reschedule(id, at) })
	return err
}

// amend makes a change that the store refuses for a claimed job. With ErrTooLate comes the message's status.
func (q *EmailQueue) amend(ctx context.Context, id ID, change func() (bool, error)) (Status, error) {
	if changed, err := change(); changed || err != nil {
		return "", err
	}
	record, err := q.Get(ctx, id)
	if lane := q.dispatcherOf(record.track()); lane != nil && !record.Status.Final() {
		// It may only be waiting for a sender.
		if changed, err := lane.withEmptyChannels(ctx, change); changed || err != nil {
			return "", err
		}
		record, err = q.Get(ctx, id)
	}
	switch {
	case err != nil:
		return "", err
	case record.Status.Final():
		return record.Status, fmt.Errorf("%w: the email's status is already %q", ErrTooLate, record.Status)
	default:
		return record.Status, fmt.Errorf("%w: the email is being sent, or may have reached a recipient", ErrTooLate)
	}
}

// Erase deletes all mail to an address, with its history and the jobs that came of it, and returns how much mail that was.
// It blanks the address wherever else it is stored.
func (q *EmailQueue) Erase(ctx context.Context, address string) (int, error) {
	ctx = context.WithoutCancel(ctx) // on a large database it outlasts many a caller's patience
	// Senders may hold some of the mail, even if this got only part of the way. They must know before the long search.
	erased, err := q.store.DeleteMailTo(ctx, address)
	if err = cmp.Or(err, q.leases.Renew()); err == nil {
		var more int
		more, err = q.store.Erase(ctx, address)
		erased, err = erased+more, cmp.Or(err, q.leases.Renew())
	}
	for _, o := range q.everyOutlet() {
		o.breaker.Forget(address)
		o.breakerChanged()
	}
	return erased, err
}

// UnsentNaming returns the mail to others that still names an erased address.
func (q *EmailQueue) UnsentNaming(ctx context.Context, address string) ([]ID, error) {
	return q.store.UnsentNaming(ctx, address)
}
