package mail

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"mailq/internal/input"
)

const minRSABits = 1024 // RFC 8301

// Signer is a DKIM key for one domain and its subdomains.
type Signer struct {
	domain, selector string
	key              crypto.Signer
}

// LoadSigner reads an RSA or Ed25519 private key, as PKCS #1 or PKCS #8 in PEM.
func LoadSigner(domain, selector string, pemKey []byte) (Signer, error) {
	ascii, ok := asciiDomain(domain)
	if !ok {
		return Signer{}, fmt.Errorf("%s is not a domain", input.Excerpt(domain))
	}
	if _, ok := asciiDomain(strings.ReplaceAll(selector, "_", "x") + "." + ascii); !ok || !isASCII(selector) {
		return Signer{}, fmt.Errorf("%s is not a DKIM selector: use letters, digits and hyphens", input.Excerpt(selector))
	}
	key, err := parsePrivateKey(pemKey)
	if err != nil {
		return Signer{}, err
	}
	return Signer{ascii, selector, key}, nil
}

func parsePrivateKey(pemKey []byte) (crypto.Signer, error) {
	block, rest := pem.Decode(bytes.TrimPrefix(pemKey, []byte("\uFEFF")))
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("the file holds no private key in PEM form (-----BEGIN PRIVATE KEY-----)")
	}
	if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
		return nil, errors.New("the key has a passphrase: remove it with openssl pkey")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if block.Type == "RSA PRIVATE KEY" {
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("the key is not RSA or Ed25519 in PKCS #1 or PKCS #8: %w", err)
	}
	switch key := key.(type) {
	case ed25519.PrivateKey:
		return key, nil
	case *rsa.PrivateKey:
		if bits := key.N.BitLen(); bits < minRSABits {
			return nil, fmt.Errorf("the RSA key has %d bits, and receivers want at least %d", bits, minRSABits)
		}
		return key, nil
	}
	return nil, errors.New("the key is not RSA or Ed25519, the only kinds that DKIM knows")
}

// NewDKIMKey returns a private key in PEM. It is RSA, which every receiver checks.
func NewDKIMKey() string {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // it fails only for a size that is too small
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// Domain is the one that the key signs for.
func (s Signer) Domain() string { return s.domain }

// RecordName is where receivers look for the key in the DNS.
func (s Signer) RecordName() string { return s.selector + "._domainkey." + s.domain }

// Record is the TXT record to publish there.
func (s Signer) Record() string {
	switch key := s.key.(type) {
	case ed25519.PrivateKey:
		return "v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key[ed25519.SeedSize:]) // RFC 8463
	case *rsa.PrivateKey:
		public, _ := x509.MarshalPKIXPublicKey(&key.PublicKey) // it knows RSA
		return "v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(public)
	}
	return ""
}

func (s Signer) isRSA() bool {
	_, is := s.key.(*rsa.PrivateKey)
	return is
}
