//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	eventRate metric = "events/s"
	eventCPU  metric = "CPU µs/event"

	postsAtOnce = 4
	bounceOneIn = 20
)

// events sends mail, and then times an event for each from the first post to the last answer.
func (t *trial) events(ctx context.Context) error {
	mail, err := t.deliverUntimed(ctx, t.count)
	if err != nil {
		return err
	}
	if _, err := t.api.awaitQueue(ctx, queueHealth.empty); err != nil {
		return err
	}
	sendGrid := newProvider(bounceOneIn)
	posts := sendGrid.posts(mail)
	began, cpuBefore := time.Now(), t.cpu()
	var posting errgroup.Group
	posting.SetLimit(postsAtOnce)
	for _, body := range posts {
		posting.Go(func() error { return t.api.postEvents(ctx, body) })
	}
	if err := posting.Wait(); err != nil {
		return err
	}
	t.figures.add(eventRate, float64(len(mail))/time.Since(began).Seconds())
	t.figures.add(eventCPU, float64((t.cpu()-cpuBefore).Microseconds())/float64(len(mail)))
	health, err := decode[queueHealth](t.api.get(ctx, "/health/queue"))
	if bounces := len(sendGrid.bounced); err == nil && health.Dead != bounces {
		err = fmt.Errorf("%d of %d bounces were recorded", health.Dead, bounces)
	}
	return err
}
