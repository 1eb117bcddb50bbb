//go:build linux

package main

import (
	"bytes"
	"context"
	"net"
	"time"
)

// A distantConn holds each write until one round trip after the read that caused it. It goes on reading meanwhile,
// as a distant server would, and it lies below TLS, so that handshakes pay too.
type distantConn struct {
	net.Conn
	roundTrip time.Duration
	lastRead  time.Time
	held      chan heldWrite
}

type heldWrite struct {
	due  time.Time
	data []byte
}

func withRoundTrip(conn net.Conn, roundTrip time.Duration) (net.Conn, error) {
	if roundTrip == 0 {
		return conn, nil
	}
	timer, err := newPreciseTimer()
	if err != nil {
		return nil, err
	}
	c := &distantConn{Conn: conn, roundTrip: roundTrip, lastRead: time.Now(), held: make(chan heldWrite, 64)}
	go c.release(timer)
	return c, nil
}

func (c *distantConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.lastRead = time.Now()
	return n, err
}

func (c *distantConn) Write(p []byte) (int, error) {
	c.held <- heldWrite{c.lastRead.Add(c.roundTrip), bytes.Clone(p)}
	return len(p), nil
}

// Close takes effect after the writes that are still held.
func (c *distantConn) Close() error {
	close(c.held)
	return nil
}

func (c *distantConn) release(timer preciseTimer) {
	for write := range c.held {
		timer.sleepUntil(write.due)
		_, _ = c.Conn.Write(write.data) // a broken connection shows in the session's next read
	}
	timer.close()
	_ = c.Conn.Close()
}

// measureRoundTrip returns the median time, in milliseconds, that a sink set to roundTrip really takes to answer.
func measureRoundTrip(ctx context.Context, roundTrip time.Duration) (float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := startSink(ctx, relay{roundTrip: roundTrip})
	if err != nil {
		return 0, err
	}
	c, err := dialSMTP(ctx, s.addr, "")
	if err != nil {
		return 0, err
	}
	var times samples
	for range 25 {
		began := time.Now()
		if err := c.command("NOOP", "250"); err != nil {
			return 0, err
		}
		times = append(times, millis(time.Since(began)))
	}
	return times.median(), nil
}
