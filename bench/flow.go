//go:build linux

package main

import (
	"context"
	"errors"
	"time"
)

// flood sends as fast as the server accepts, and times the mail from the first request to the last delivery.
func (t *trial) flood(ctx context.Context) error {
	err := t.deliver(ctx, t.figures, load{payload: t.payload, messages: t.count})
	if t.webhooks != noWebhooks {
		t.figures.add("webhooks received by the last delivery", float64(t.webhookCalls.Load()))
	}
	return err
}

// warmFlood leaves out of the timing what a server does only once, such as reading new suppressions into its filter.
func (t *trial) warmFlood(ctx context.Context) error {
	if _, err := t.deliverUntimed(ctx, max(t.count/4, t.apps, 1)); err != nil {
		return err
	}
	return t.flood(ctx)
}

// halfLoad finds the server's own peak, and then sends at half of it for three seconds.
func (t *trial) halfLoad(ctx context.Context) error {
	peak := figures{}
	if err := t.deliver(ctx, peak, load{payload: t.payload, messages: t.count}); err != nil {
		return err
	}
	half := peak[rate].median() / 2
	return t.deliver(ctx, t.figures, load{payload: t.payload, messages: t.bench.scaled(int(3 * half)), perSecond: half})
}

// steadyLoad offers every contender the same rate, which is about half of Postfix's peak.
func (t *trial) steadyLoad(ctx context.Context) error {
	return t.deliver(ctx, t.figures, load{payload: t.payload, messages: t.count, perSecond: 400})
}

// lone sends one message at a time to a queue that is idle but has its connection open.
func (t *trial) lone(ctx context.Context) error {
	const rest = 60 * time.Millisecond // for the last reply to arrive and be recorded
	var waits samples
	for i := range 1 + t.count {
		sent, err := t.offer(ctx, load{payload: t.payload, messages: 1, clients: 1})
		if err != nil {
			return err
		}
		totals, err := t.sink.tally.await(ctx, 0)
		if err != nil || totals.missing > 0 {
			return err
		}
		if i > 0 { // the first has to connect
			waits = append(waits, millis(totals.last.Sub(sent.began)))
		}
		sleep(ctx, rest)
	}
	t.figures.add(loneWait, waits.median())
	t.figures.add("request to sink, slowest, ms", waits.quantile(1))
	return nil
}

// deliver offers a load, waits for it at the sink, and adds what it saw to f.
func (t *trial) deliver(ctx context.Context, f figures, l load) error {
	return t.timeDelivery(ctx, f, func() (time.Time, error) {
		sent, err := t.offer(ctx, l)
		f.add(acceptP50, sent.latencies.median())
		f.add(acceptP99, sent.latencies.quantile(0.99))
		return sent.began, err
	})
}

// timeDelivery adds the rate and cost of the mail that submit hands over. submit says when its first request left.
func (t *trial) timeDelivery(ctx context.Context, f figures, submit func() (time.Time, error)) error {
	before, cpuBefore := t.sink.tally.read(), t.cpu()
	began, err := submit()
	if err != nil {
		return err
	}
	after, err := t.sink.tally.await(ctx, 0)
	if err != nil {
		return err
	}
	messages := float64(after.arrived-before.arrived) / float64(t.payload.recipientsPerMessage())
	if messages == 0 {
		return errors.New("nothing reached the sink")
	}
	f.add(rate, messages/after.last.Sub(began).Seconds())
	f.add(cpuCost, float64((t.cpu()-cpuBefore).Microseconds())/messages)
	return nil
}
