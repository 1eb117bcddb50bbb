package mail

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"mailq/internal/testenv"
)

type dkimKey struct {
	pem    []byte
	record string // as published in DNS
}

func pkcs8PEM(t *testing.T, key crypto.Signer) []byte {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(key)
	noError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

func dkimKeys(t *testing.T) map[string]dkimKey {
	t.Helper()
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	noError(t, err)
	rsaPublic, err := x509.MarshalPKIXPublicKey(rsaKey.Public())
	noError(t, err)
	edPublic, edKey, err := ed25519.GenerateKey(nil)
	noError(t, err)
	rsaRecord := "v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(rsaPublic)
	return map[string]dkimKey{
		"rsa":     {pkcs8PEM(t, rsaKey), rsaRecord},
		"ed25519": {pkcs8PEM(t, edKey), "v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(edPublic)},
	}
}

func checkSignatures(t *testing.T, verify func(wire, record string) bool) {
	t.Helper()
	for selector, key := range dkimKeys(t) {
		signer, err := LoadSigner("Example.com", selector, key.pem)
		noError(t, err)
		same(t, "record", signer.Record(), key.record)
		c := bareComposer(t, signer)
		composed := deliver(t, c, object{
			"subject": "Order " + strings.Repeat("größe ", 20), "html": "<p>café  </p> \n\n", "cc": "c@example.org", "reply_to": "r@example.com",
			"headers":     object{"List-Unsubscribe": "<https://example.com/u>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"},
			"attachments": []object{{"filename": "a.pdf", "content": "JVBE"}},
		}, modernWire())
		same(t, "needs of a signed message", composed.needs, Needs{})
		mentions(t, composed.header.Get("Dkim-Signature"), "list-unsubscribe-post")
		submitted := submitRaw(t, c, "From: a@news.example.com\nSubject: Order\n\nThanks\n")
		for _, wire := range []string{composed.wire, submitted.wire} {
			same(t, selector+" verifies", verify(wire, key.record), true)
			same(t, selector+" verifies with another body", verify(strings.Replace(wire, "Thanks", "Pay up", 1), key.record), false)
		}
	}
}

func TestSignatureVerifiesWithGoMsgauth(t *testing.T) {
	checkSignatures(t, func(wire, record string) bool {
		results, err := dkim.VerifyWithOptions(strings.NewReader(wire), &dkim.VerifyOptions{
			LookupTXT: func(string) ([]string, error) { return []string{record}, nil },
		})
		return err == nil && len(results) == 1 && results[0].Err == nil && results[0].Domain == "example.com"
	})
}

func TestSignatureVerifiesWithDkimpy(t *testing.T) {
	t.Parallel()
	checkSignatures(t, testenv.DKIMVerifier(t))
}

func TestRSAKeyIsTheSameInPKCS1AndPKCS8(t *testing.T) {
	pkcs1, err := LoadSigner("example.com", "s", []byte(NewDKIMKey()))
	noError(t, err)
	pkcs8, err := LoadSigner("example.com", "s", pkcs8PEM(t, pkcs1.key))
	noError(t, err)
	same(t, "equal", pkcs1.key.(*rsa.PrivateKey).Equal(pkcs8.key), true)
}

func TestNearestDomainSignsWithAllItsKeys(t *testing.T) {
	key := pkcs8PEM(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	var signers []Signer
	for _, domain := range []string{"example.com", "news.example.com", "news.example.com"} {
		signer, err := LoadSigner(domain, "s1", key)
		noError(t, err)
		signers = append(signers, signer)
	}
	c := bareComposer(t)
	c.SetSigners(signers)
	for domain, want := range map[string]int{"example.com": 1, "shop.example.com": 1, "news.example.com": 2, "badexample.com": 0} {
		same(t, "signatures for "+domain, len(deliver(t, c, object{"from": "a@" + domain}, modernWire()).header["Dkim-Signature"]), want)
	}
}

func TestUnusableKeyIsExplained(t *testing.T) {
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	block := func(kind string) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte{1}}) }
	for cause, test := range map[string]struct {
		domain, selector string
		key              []byte
	}{
		"is not a domain":        {"example com", "s", nil},
		"is not a DKIM selector": {"example.com", "s;x=1", nil},
		"no private key":         {"example.com", "s", block("PUBLIC KEY")},
		"has a passphrase":       {"example.com", "s", block("ENCRYPTED PRIVATE KEY")},
		"PKCS #1 or PKCS #8":     {"example.com", "s", block("RSA PRIVATE KEY")},
		"the only kinds":         {"example.com", "s", pkcs8PEM(t, ecKey)},
	} {
		_, err := LoadSigner(test.domain, test.selector, test.key)
		if err == nil {
			t.Fatalf("loaded a key, want %q", cause)
		}
		mentions(t, err.Error(), cause)
	}
}

func TestKeyFileLoadsHoweverItWasSaved(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	clean := string(pkcs8PEM(t, key))
	for _, saved := range []string{
		"\uFEFF" + withCRLF(clean), strings.TrimSpace(clean), "-----BEGIN PUBLIC KEY-----\nAA==\n-----END PUBLIC KEY-----\n" + clean,
	} {
		signer, err := LoadSigner("example.com", "s", []byte(saved))
		noError(t, err)
		same[crypto.Signer](t, "key", signer.key, key)
	}
}
