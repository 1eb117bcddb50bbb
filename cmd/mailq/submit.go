package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"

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
	case s.CertFile != "" && s.KeyFile != "":
		chain, key := env.file("MAILQ_SUBMIT_CERT_FILE", s.CertFile), env.file("MAILQ_SUBMIT_KEY_FILE", s.KeyFile)
		certificate, err := tls.X509KeyPair(chain, key)
		if err != nil && chain != nil && key != nil {
			env.fail("MAILQ_SUBMIT_CERT_FILE and MAILQ_SUBMIT_KEY_FILE are not a PEM certificate and its key: %v", err)
		}
		return &certificate
	case s.CertFile != "" || s.KeyFile != "":
		env.fail("a certificate and its key go together: " + needed)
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
	certificate atomic.Pointer[tls.Certificate]
}

func (s *service) listenForSubmission() (err error) {
	if s.Submit.Listen == "" {
		return nil
	}
	s.submission.certificate.Store(s.certificate)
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
		Intake: s.intake, Keys: s.keys, Brake: s.gate.Brake, Buffers: s.gate.Buffers, Grace: shutdownGrace, Log: s.log,
		ImplicitTLS: s.Submit.Listen.port() == implicitTLSPort,
	}
	if s.certificate != nil {
		config.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return s.submission.certificate.Load(), nil
		}}
	}
	return submit.Serve(ctx, s.submission.listener, config)
}
