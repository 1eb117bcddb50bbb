//go:build linux

package main

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A load is a bounded stream of requests.
type load struct {
	payload     payload
	messages    int
	clients     int             // 0 means defaultClients
	perSecond   float64         // requests; 0 means as fast as the server answers
	rejectEvery int             // every so many requests go to addresses that the sink refuses
	until       <-chan struct{} // ends the load early
	persist     bool            // a failed request is dropped and its client connects again
}

func (l load) requests() int { return max(l.messages/l.payload.messagesPerRequest(), 1) }

// offered is what the clients saw of a load.
type offered struct {
	began, ended time.Time
	latencies    samples // of the accepted requests, in milliseconds
}

// A stream is a load in progress.
type stream struct {
	load
	trial *trial
	began time.Time
	next  atomic.Int64
}

// offer sends a load to the trial's server and returns once it has been accepted.
func (t *trial) offer(ctx context.Context, l load) (offered, error) {
	build := l.payload.httpRequest
	if t.overSMTP {
		build = l.payload.smtpRequest
	}
	request, err := build()
	if err != nil {
		return offered{}, err
	}
	blank := newStencil(request)

	group, ctx := errgroup.WithContext(ctx)
	l.clients = cmp.Or(l.clients, defaultClients)
	s := &stream{load: l, trial: t}
	latencies := make([]samples, s.clients)
	start := make(chan struct{}) // connecting is not timed, since applications keep their connections open
	for i := range s.clients {
		c, err := t.connect(ctx, i)
		request := blank.clone()
		group.Go(func() error {
			if err != nil {
				return err
			}
			<-start
			latencies[i], err = s.feed(ctx, i, c, request)
			return err
		})
	}
	s.began = time.Now()
	close(start)
	err = group.Wait()
	return offered{s.began, time.Now(), slices.Concat(latencies...)}, err
}

// connect opens the i-th client's connection. Clients are spread over the nodes.
func (t *trial) connect(ctx context.Context, i int) (client, error) {
	addr := t.entrances[i%len(t.entrances)]
	if t.overSMTP {
		return dialSMTP(ctx, addr, t.smtpPassword)
	}
	w, err := dial(ctx, addr)
	return httpClient{w}, err
}

// feed sends requests through the i-th client until the stream runs out.
func (s *stream) feed(ctx context.Context, i int, c client, request stencil) (latencies samples, err error) {
	defer func() { c.hangUp() }()
	tally, serials := &s.trial.sink.tally, s.payload.serialsPerRequest()
	for {
		n, began, ok := s.take(ctx)
		if !ok {
			return latencies, context.Cause(ctx)
		}
		first, rejected := tally.reserve(serials), s.rejectEvery > 0 && n%s.rejectEvery == s.rejectEvery-1
		request.fill(first, s.trial.appOf(first), rejected)
		switch err := c.submit(request); {
		case err == nil:
			latencies = append(latencies, millis(time.Since(began)))
			if !rejected {
				tally.accept(first, serials)
			}
		case s.persist:
			c.hangUp()
			if fresh, err := s.trial.connect(ctx, i); err == nil {
				c = fresh
			}
		default:
			return nil, err
		}
	}
}

// take waits for the next request's turn, and returns its number and the time from which its latency counts. If all
// clients were busy when a paced request was due, it counts from then. Otherwise a stall would show in only a few requests.
func (s *stream) take(ctx context.Context) (n int, began time.Time, ok bool) {
	select {
	case <-s.until:
		return 0, began, false
	default:
	}
	if n = int(s.next.Add(1)) - 1; n >= s.requests() {
		return 0, began, false
	}
	if s.perSecond > 0 {
		due := s.began.Add(time.Duration(float64(n) / s.perSecond * float64(time.Second)))
		if time.Now().After(due) {
			return n, due, ctx.Err() == nil
		}
		sleep(ctx, time.Until(due))
	}
	return n, time.Now(), ctx.Err() == nil
}
