package queue

import (
	"context"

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
	q.pause.Store(&pause)
	q.log.Info("pause changed", "paused", pause != store.Running)
	return nil
}

// holds reports whether the queue or the app is paused.
func (q *EmailQueue) holds(track store.Track) bool {
	return track.Lane == Mail && *q.pause.Load() != store.Running || q.holdsApp(track)
}

// Flush probes paused relays, and makes jobs that are backing off due now. It returns how many those were.
func (q *EmailQueue) Flush(ctx context.Context) (int, error) {
	defer q.repoll.raise()
	return q.store.Flush(ctx)
}

// recallMail gives back the mail that this node has claimed and no sender has taken, so that a pause or a cancel reaches it.
func (q *EmailQueue) recallMail(ctx context.Context) {
	for _, d := range q.mailDispatchers() {
		_, _ = d.withEmptyChannels(ctx, func() (bool, error) { return true, nil }) // only ctx could fail it
	}
}
