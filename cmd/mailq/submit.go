package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"mailq/internal/submit"
)

const implicitTLSPort = 465 // RFC 8314

type submitSettings struct {
	Listen   address `desc:"address for SMTP submission, such as 127.0.0.1:2525; unset is off"`
	CertFile string  `split_words:"true" desc:"its PEM certificate chain; needed off loopback"`
	KeyFile  string  `split_words:"true" desc:"the certificate's PEM key"`
}

// loadCertificate returns nil if there is none.
func (s *submitSettings) loadCertificate(env *environment) *tls.Certificate {
	const needed = "set MAILQ_SUBMIT_CERT_FILE and MAILQ_SUBMIT_KEY_FILE"
	switch {
	case s.CertFile != "" || s.KeyFile != "":
		return keyPairSettings{s.CertFile, s.KeyFile}.load(env, "MAILQ_SUBMIT")
	case s.Listen.isExposed():
		env.fail("MAILQ_SUBMIT_LISTEN is %s, where API keys would cross the network unencrypted: "+needed+", or listen on 127.0.0.1", s.Listen)
	case s.Listen.port() == implicitTLSPort:
		env.fail("MAILQ_SUBMIT_LISTEN has port %d, which speaks TLS from the first byte: "+needed, implicitTLSPort)
	}
	return nil
}

// submission is the SMTP way in.
type submission struct {
	listener    net.Listener // nil if it is off
	tls         *tls.Config
	certificate renewable
}

func (s *service) listenForSubmission() (err error) {
	if s.Submit.Listen == "" {
		return nil
	}
	s.submission.tls = s.submission.certificate.serve(s.certificate)
	if s.submission.listener, err = net.Listen("tcp", string(s.Submit.Listen)); err != nil {
		return fmt.Errorf("MAILQ_SUBMIT_LISTEN: %w", err)
	}
	s.log.Info("taking mail over SMTP", "address", s.submission.listener.Addr().String(), "tls", s.certificate != nil)
	return nil
}

func (s *service) serveSubmission(ctx context.Context) error {
	if s.submission.listener == nil {
		return nil
	}
	config := submit.Config{
		Intake: s.intake, Keys: s.apps.Keys, Brake: s.gate.Brake, Buffers: s.gate.Buffers, Grace: shutdownGrace, Log: s.log,
		TLS: s.submission.tls, ImplicitTLS: s.Submit.Listen.port() == implicitTLSPort,
	}
	return submit.Serve(ctx, s.submission.listener, config)
}
