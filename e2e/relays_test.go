package e2e

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func dkimSetting(t *testing.T, selector string, key crypto.Signer) string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return "example.com:" + selector + ":" + fileHolding(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
}

func TestOurSignatureSurvivesSES(t *testing.T) {
	t.Parallel()
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	_, edKey, _ := ed25519.GenerateKey(nil)
	public, _ := x509.MarshalPKIXPublicKey(rsaKey.Public())
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, submissionOn, settings{"SMTP_PROVIDER": "ses", "DKIM": dkimSetting(t, "ed", edKey) + "," + dkimSetting(t, "rsa", rsaKey)})

	m.waitFor(m.send(plain("ana@example.org")), "sent")
	passedOn := regexp.MustCompile(`(?m)^(Date|Message-ID): .*\r`).ReplaceAll(relay.Wait(1)[0].Data, []byte("$1: replaced\r"))
	signatures, err := dkim.VerifyWithOptions(bytes.NewReader(passedOn), &dkim.VerifyOptions{LookupTXT: func(string) ([]string, error) {
		return []string{"v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(public)}, nil
	}})
	if err != nil || len(signatures) != 1 || signatures[0].Err != nil {
		t.Errorf("%v: the signatures of\n%s", err, passedOn)
	}

	m.submitter("").send("DKIM-Signature: v=1; its own\r\nFrom: app@example.com\r\nSubject: signed\r\n\r\nHello\r\n", 250)
	if signed := relay.Wait(2)[1].Data; bytes.Count(signed, []byte("DKIM-Signature")) != 1 {
		t.Errorf("mail that was signed already became\n%s", signed)
	}
	m.send(plain("ana@example.org", fields{"from": "app@unsigned.example", "text": "café au lait"}))
	if unsigned := relay.Wait(3)[2].Data; bytes.Contains(unsigned, []byte("é")) {
		t.Errorf("8-bit text in\n%s", unsigned)
	}
}

func TestPostmarkIsAskedOnceToKeepTheMessageID(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"SMTP_PROVIDER": "Postmark", "SMTP_MAX_RECIPIENTS": "2"})
	m.waitFor(m.send(plain("ana@example.org", fields{"cc": []string{"bo@example.org", "cy@example.org"}})), "sent")
	m.send(plain("ana@example.org", fields{"headers": fields{"x-pm-keepid": "false"}}))
	var got []string
	for _, sent := range relay.Wait(3) {
		got = append(got, fmt.Sprint(len(sent.To), " ", sent.Header("X-PM-KeepID"), " ", bytes.Count(bytes.ToLower(sent.Data), []byte("x-pm-keepid"))))
	}
	if strings.Join(got, ", ") != "2 true 1, 1 true 1, 1 false 1" {
		t.Errorf("recipients, value and count: %q", got)
	}
}

// rotatingIssuer takes each refresh token once, and only with the scope.
func rotatingIssuer(t *testing.T) (url string) {
	var mu sync.Mutex
	valid := "refresh-0"
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("grant_type") != "refresh_token" || r.FormValue("refresh_token") != valid || r.FormValue("scope") != "send offline" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		valid = "refresh-" + rand.Text()
		fmt.Fprintf(w, `{"access_token":"access","refresh_token":%q,"expires_in":3600}`, valid)
	}))
	t.Cleanup(issuer.Close)
	return issuer.URL
}

func TestRotatedRefreshTokenIsSharedByCheckRestartsAndNodes(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		all := []settings{via(smtptest.Start(t, smtptest.Options{Auth: []string{"XOAUTH2"}})), {
			"DATABASE": database, "SMTP_USERNAME": "app@example.com", "SMTP_OAUTH_TOKEN_URL": rotatingIssuer(t),
			"SMTP_OAUTH_CLIENT_ID": "id", "SMTP_OAUTH_REFRESH_TOKEN": "refresh-0", "SMTP_OAUTH_SCOPE": "send offline",
		}}
		for range 2 {
			m := newMailq(t, all...)
			m.expectRun("check", 0)
			m.start().waitFor(m.send(plain("ana@example.org")), "sent")
			m.expectRun("check", 0)
			if !store.IsPostgres(database) {
				m.kill()
			}
			if places := m.placesOf("refresh-"); len(places) > 0 {
				t.Errorf("a readable token is in %q", places)
			}
		}
	})
}
