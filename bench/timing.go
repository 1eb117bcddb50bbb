//go:build linux

package main

import (
	"context"
	"errors"
	"net/textproto"
	"time"
)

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

// deliverUntimed sends so many messages, and returns their headers as the sink got them.
func (t *trial) deliverUntimed(ctx context.Context, messages int) ([]textproto.MIMEHeader, error) {
	t.sink.headers.on.Store(true)
	defer t.sink.headers.on.Store(false)
	if err := t.deliver(ctx, figures{}, load{payload: t.payload, messages: messages}); err != nil {
		return nil, err
	}
	headers := t.sink.headers.take()
	return headers, t.checkFeatures(headers)
}
