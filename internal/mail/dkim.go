package mail

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mailq/internal/input"

	"github.com/emersion/go-msgauth/dkim"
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

// SetSigners replaces the DKIM keys. Mail that is queued already is signed with the new ones.
func (c *Composer) SetSigners(signers []Signer) {
	byDomain := map[string][]Signer{}
	for _, signer := range signers {
		byDomain[signer.domain] = append(byDomain[signer.domain], signer)
	}
	c.signers.Store(&byDomain)
}

// signersFor returns the keys of the domain, or else of its nearest parent that has any.
func (c *Composer) signersFor(domain string) []Signer {
	byDomain := *c.signers.Load()
	for parent := range DomainAndParents(domain) {
		if found := byDomain[parent]; found != nil {
			return found
		}
	}
	return nil
}

// sign puts a signature by each signer before the message that begins at start.
func sign(out *bytes.Buffer, start int, signers []Signer, habits Habits) error {
	if len(signers) == 0 {
		return nil
	}
	message := out.Bytes()[start:]
	fields, _ := splitHeader(frozen(message))
	if habits.OneSignature {
		if hasField(fields, "DKIM-Signature") {
			return nil
		}
		// Every receiver checks RSA, and not all check Ed25519.
		signers = signers[max(slices.IndexFunc(signers, Signer.isRSA), 0):][:1]
	}
	names := headersToSign(fields)
	if habits.ReplacesDate {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "date" })
	}
	var signatures []byte
	for _, signer := range signers {
		signature, err := signer.signature(message, names)
		if err != nil {
			return fmt.Errorf("DKIM signature for %s: %w", signer.domain, err)
		}
		signatures = append(signatures, signature...)
	}
	out.Write(signatures) // makes room
	signed := out.Bytes()[start:]
	copy(signed[len(signatures):], signed)
	copy(signed, signatures)
	return nil
}

// headersToSign leaves out Message-ID, which some relays replace, and absent headers, which a relay may add.
func headersToSign(fields []rawField) []string {
	// From is named once more than it occurs, so that a second one cannot be added (RFC 6376, 8.15).
	names := []string{"from", "from"}
	for _, field := range fields {
		switch name := strings.ToLower(field.name); name {
		case "to", "cc", "reply-to", "sender", "subject", "date", "in-reply-to", "references", "mime-version",
			"content-type", "content-transfer-encoding", "list-id", "list-unsubscribe", "list-unsubscribe-post", "feedback-id":
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s Signer) isRSA() bool {
	_, is := s.key.(*rsa.PrivateKey)
	return is
}

func (s Signer) signature(message []byte, headers []string) (string, error) {
	signer, err := dkim.NewSigner(&dkim.SignOptions{
		Domain:                 s.domain,
		Selector:               s.selector,
		Signer:                 s.key,
		HeaderKeys:             headers,
		HeaderCanonicalization: dkim.CanonicalizationRelaxed,
		BodyCanonicalization:   dkim.CanonicalizationRelaxed,
	})
	if err != nil {
		return "", err
	}
	_, err = signer.Write(message)
	if err := cmp.Or(err, signer.Close()); err != nil {
		return "", err
	}
	return signer.Signature(), nil
}
