//go:build linux

package main

import (
	"context"
	"time"
)

// A scenario sends mail to a running server, and records figures. Those that only mailq can play have files of their own.
type scenario func(*trial, context.Context) error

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
	if _, err := t.deliverUntimed(ctx, max(t.count/4, t.apps)); err != nil {
		return err
	}
	return t.flood(ctx)
}

// halfLoad returns two scenarios. The first finds the server's own peak, and then sends at half of it for five seconds.
// The second gives another server that same load.
func halfLoad() (own, same scenario) {
	var half float64
	same = func(t *trial, ctx context.Context) error {
		if half == 0 {
			return skipped("its rate comes from a contender that has not run")
		}
		return t.deliver(ctx, t.figures, load{payload: t.payload, messages: t.bench.scaled(int(5 * half)), perSecond: half})
	}
	own = func(t *trial, ctx context.Context) error {
		peak := figures{}
		if err := t.deliver(ctx, peak, load{payload: t.payload, messages: t.count}); err != nil {
			return err
		}
		half = peak[rate].median() / 2
		return same(t, ctx)
	}
	return own, same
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
