package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func httpsOn(t *testing.T) (with settings, caFile string) {
	caFile, certificate := testenv.Certificate(t)
	certFile, keyFile := testenv.KeyPairFiles(t, certificate)
	return settings{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile}, caFile
}

func trusting(t *testing.T, caFile string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(contentOf(t, caFile)))
	return &tls.Config{ServerName: "localhost", RootCAs: roots}
}

// overTLS writes a request as it is, on a new connection of a client that would like HTTP/2.
func (m *mailq) overTLS(caFile, request string) response {
	config := trusting(m.t, caFile)
	config.NextProtos = []string{"h2", "http/1.1"}
	socket, err := tls.Dial("tcp", strings.TrimPrefix(m.url, "http://"), config)
	if err != nil {
		return response{t: m.t, body: err.Error()}
	}
	defer socket.Close()
	_, _ = io.WriteString(socket, request)
	answer, err := http.ReadResponse(bufio.NewReader(socket), nil)
	if err != nil {
		return response{t: m.t, body: err.Error()}
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return response{m.t, answer.StatusCode, answer.Header, string(text)}
}

func TestHTTPSKeepsTheLimitsAndRenewsItsCertificateOnSIGHUP(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	with, oldCA := httpsOn(t)
	m := serve(t, relay, with)

	// Enough ciphertext to hold far more than 100 bytes that look like line ends.
	email := strings.Repeat("\n", 100_000) + plain("ana@example.org")
	m.overTLS(oldCA, requestHead("POST /emails", appKey, len(email), "")+email).expect(http.StatusAccepted)
	relay.Wait(1)
	health := func(headers int) string {
		return "GET /health HTTP/1.1\r\nHost: mailq\r\n" + strings.Repeat("X-Filler: x\r\n", headers) + "\r\n"
	}
	m.overTLS(oldCA, health(90)).expect(http.StatusOK)
	m.overTLS(oldCA, health(300)).expect(http.StatusBadRequest)

	form := "key=" + adminKey
	signedIn := m.overTLS(oldCA, requestHead("POST /admin/sign-in", "", len(form), formType)+form).expect(http.StatusSeeOther)
	if cookie := signedIn.header.Get("Set-Cookie"); !strings.Contains(cookie, "; Secure") {
		t.Errorf("the cookie is %s", cookie)
	}
	if answer := m.call("", "GET /health", "").expect(http.StatusBadRequest); !strings.Contains(answer.body, "https://") {
		t.Errorf("plain HTTP got %q", answer.body)
	}
	m.settings["LISTEN"] = strings.TrimPrefix(m.url, "http://")
	m.expectRun("health", 0, "ok")

	renewed, newCA := httpsOn(t)
	for _, step := range []struct{ file, outcome, trusted string }{
		{"TLS_CERT_FILE", "not reloaded", oldCA}, {"TLS_KEY_FILE", "reloaded templates", newCA},
	} {
		must(t, os.Rename(renewed[step.file], with[step.file]))
		m.hangUp(step.outcome)
		m.overTLS(step.trusted, health(0)).expect(http.StatusOK)
	}
	m.stop()
	m.settings["TLS_KEY_FILE"] = ""
	m.expectRun("serve", 1, "set MAILQ_TLS_CERT_FILE and MAILQ_TLS_KEY_FILE")
}
