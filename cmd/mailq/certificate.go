package main

import (
	"crypto/tls"
	"sync/atomic"
)

// keyPairSettings name the certificate of a listener.
type keyPairSettings struct {
	CertFile string `split_words:"true" desc:"a PEM certificate chain, for HTTPS with no proxy"`
	KeyFile  string `split_words:"true" desc:"the certificate's PEM key"`
}

// load returns nil if there is no certificate.
func (s keyPairSettings) load(env *environment, prefix string) *tls.Certificate {
	if s == (keyPairSettings{}) {
		return nil
	}
	if s.CertFile == "" || s.KeyFile == "" {
		env.fail("a certificate and its key go together: set %s_CERT_FILE and %[1]s_KEY_FILE", prefix)
		return nil
	}
	chain, key := env.file(prefix+"_CERT_FILE", s.CertFile), env.file(prefix+"_KEY_FILE", s.KeyFile)
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil && chain != nil && key != nil {
		env.fail("%s_CERT_FILE and %[1]s_KEY_FILE are not a PEM certificate and its key: %v", prefix, err)
	}
	return &certificate
}

// scheme is that of a web server with these settings.
func (s keyPairSettings) scheme() string {
	if s.CertFile == "" {
		return "http"
	}
	return "https"
}

// A renewable is a certificate that SIGHUP replaces. Open connections keep the one that they began with.
type renewable struct {
	atomic.Pointer[tls.Certificate]
}

// serve returns a listener's configuration, which is nil without a certificate.
func (r *renewable) serve(first *tls.Certificate) *tls.Config {
	r.Store(first)
	if first == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.Load(), nil }}
}
