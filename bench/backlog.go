//go:build linux

package main

import (
	"context"
	"slices"
	"time"
)

const (
	acceptEmpty metric = "accepted/s, queue empty"
	acceptFull  metric = "accepted/s, queue full"
	drainEmpty  metric = "drained/s, queue empty"
	drainFull   metric = "drained/s, queue full"
	shareSpread metric = "largest app's share / smallest's"
	restartTime metric = "ready after kill -9, ms"
)

// backlog compares accepting and draining at an empty queue with the same behind t.count waiting messages.
func (t *trial) backlog(ctx context.Context) error {
	portion := max(t.count/40, 1)
	for range t.repeats {
		if err := t.timeAccepts(ctx, acceptEmpty, portion); err != nil {
			return err
		}
		if err := t.timeDrain(ctx, drainEmpty, portion); err != nil {
			return err
		}
	}
	if _, err := t.hold(ctx, t.filling()); err != nil {
		return err
	}
	for range t.repeats {
		if err := t.timeAccepts(ctx, acceptFull, portion); err != nil {
			return err
		}
		took, err := t.servers[0].killAndStart(ctx)
		if err != nil {
			return err
		}
		t.figures.add(restartTime, millis(took))
	}
	for range t.repeats {
		if err := t.timeDrain(ctx, drainFull, portion); err != nil {
			return err
		}
	}
	return t.timeDelivery(ctx, t.figures, func() (time.Time, error) { return time.Now(), nil })
}

// filling is the quickest way to store t.count messages through the API.
func (t *trial) filling() load {
	l := load{payload: t.payload, messages: t.count, clients: 4}
	l.payload.batch = 100
	return l
}

// hold pauses the queue and adds a load to it.
func (t *trial) hold(ctx context.Context, l load) (offered, error) {
	if _, err := t.api.post(ctx, "/queue/pause", ""); err != nil {
		return offered{}, err
	}
	return t.offer(ctx, l)
}

// resume undoes hold's pause, and returns when it asked.
func (t *trial) resume(ctx context.Context) (time.Time, error) {
	began := time.Now()
	_, err := t.api.post(ctx, "/queue/resume", "")
	return began, err
}

func (t *trial) timeAccepts(ctx context.Context, m metric, messages int) error {
	sent, err := t.hold(ctx, load{payload: t.payload, messages: messages})
	t.figures.add(m, float64(messages)/sent.ended.Sub(sent.began).Seconds())
	return err
}

// timeDrain resumes the queue and times its next deliveries.
func (t *trial) timeDrain(ctx context.Context, m metric, messages int) error {
	before := t.sink.tally.read()
	began, err := t.resume(ctx)
	if err != nil {
		return err
	}
	after, err := t.sink.tally.await(ctx, max(before.missing-messages, 0))
	t.figures.add(m, float64(after.arrived-before.arrived)/after.last.Sub(began).Seconds())
	return err
}

// sharedBacklog times the draining of a backlog that all apps have an equal part of. It counts each app's share of
// the first half of the deliveries, since by the end all shares are equal.
func (t *trial) sharedBacklog(ctx context.Context) error {
	if _, err := t.hold(ctx, load{payload: t.payload, messages: t.count}); err != nil {
		return err
	}
	err := t.timeDelivery(ctx, t.figures, func() (time.Time, error) { return t.resume(ctx) })
	shares := make([]float64, t.apps)
	for _, serial := range t.sink.tally.earliest(t.count / 2) {
		shares[t.appOf(serial)]++
	}
	t.figures.add(shareSpread, slices.Max(shares)/slices.Min(shares))
	return err
}
