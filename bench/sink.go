//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// A relay is the kind of mail server that the sink imitates.
type relay struct {
	roundTrip    time.Duration
	noPipelining bool
	startTLS     bool
}

// A sink is an SMTP server that counts mail and throws it away.
type sink struct {
	relay
	tally   tally
	faults  faults
	headers headerLog
	tls     *tls.Config
	caPEM   []byte
	addr    string
}

// startSink serves on a loopback port until ctx ends.
func startSink(ctx context.Context, kind relay) (*sink, error) {
	s := &sink{relay: kind}
	if kind.startTLS {
		certificate, caPEM, err := loopbackCertificate()
		if err != nil {
			return nil, err
		}
		s.tls, s.caPEM = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, caPEM
	}
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	s.addr = listener.Addr().String()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(ctx, conn)
		}
	}()
	return s, nil
}

func (s *sink) serve(ctx context.Context, raw net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn, err := withRoundTrip(raw, s.roundTrip)
	if err != nil {
		_ = raw.Close()
		return
	}
	newSession(s, conn).run()
}
