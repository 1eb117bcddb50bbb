package relay

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wneessen/go-mail/smtp"

	"mailq/internal/breaker"
	"mailq/internal/testenv/smtptest"
)

func trust(t *testing.T, server *smtptest.Server) *x509.CertPool {
	pem, err := os.ReadFile(server.CAFile())
	pool := x509.NewCertPool()
	if err != nil || !pool.AppendCertsFromPEM(pem) {
		t.Fatal("cannot read the authority:", err)
	}
	return pool
}

func TestMailAndPasswordGoOverTLS(t *testing.T) {
	t.Parallel()
	for _, mode := range []TLSMode{UseStartTLS, UseTLS} {
		for _, mechanism := range []string{"PLAIN", "LOGIN"} {
			server := smtptest.Start(t, smtptest.Options{
				STARTTLS: mode == UseStartTLS, ImplicitTLS: mode == UseTLS, Auth: []string{mechanism},
				Script: func(s smtptest.Step) smtptest.Reply {
					return smtptest.Reply{HangUp: s.Stage == smtptest.AUTH && !s.TLS}
				},
			})
			s := open(t, newRelay(t, server, func(c *Config) {
				c.TLS, c.RootCAs, c.Username, c.Password = mode, trust(t, server), "app", "pass wörd"
			}))
			transact(s, prepare(s, "one", "ana@example.org"), prepare(s, "two", "ana@example.org"))
			login := smtptest.Credentials{Mechanism: mechanism, Username: "app", Secret: "pass wörd"}
			if got := server.Messages(); len(got) != 2 || !got[1].TLS || !slices.Equal(server.Logins(), []smtptest.Credentials{login}) {
				t.Errorf("%s, %s: logins %v, messages %v", mode, mechanism, server.Logins(), got)
			}
		}
	}
}

func TestNothingGoesInPlaintextAfterATLSFailure(t *testing.T) {
	t.Parallel()
	refuse := func(s smtptest.Step) (reply smtptest.Reply) {
		if s.Stage == smtptest.STARTTLS {
			reply.Line = "454 4.7.0 TLS not available"
		}
		return reply
	}
	for name, c := range map[string]struct {
		options smtptest.Options
		mode    TLSMode
		advice  string
	}{
		"not offered":             {smtptest.Options{}, UseStartTLS, "MAILQ_SMTP_PORT"},
		"refused":                 {smtptest.Options{STARTTLS: true, Script: refuse}, UseStartTLS, ""},
		"unknown authority":       {smtptest.Options{STARTTLS: true}, UseStartTLS, "MAILQ_SMTP_CA_FILE"},
		"unknown, from the start": {smtptest.Options{ImplicitTLS: true}, UseTLS, "MAILQ_SMTP_CA_FILE"},
	} {
		c.options.Auth = []string{"PLAIN"}
		server := smtptest.Start(t, c.options)
		r := newRelay(t, server, func(config *Config) { config.TLS, config.Username, config.Password = c.mode, "app", "secret" })
		_, err := r.Session(t.Context(), false)
		var f *Failure
		if !errors.As(err, &f) || !f.means(noTLS) || f.Blame != breaker.Down || !strings.Contains(r.Advice(f), c.advice) {
			t.Errorf("%s: %#v", name, err)
		}
		if len(server.Logins()) > 0 || server.Connections().Total != 1 {
			t.Errorf("%s: logins %v, connections %+v", name, server.Logins(), server.Connections())
		}
	}
}

// distant is a loopback connection that claims to lead to another machine.
type distant struct{ net.Conn }

func (distant) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestCredentialsNeverCrossANetworkUnencrypted(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t, smtptest.Options{Auth: []string{"PLAIN"}})
	conn, err := net.Dial("tcp", server.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client, err := smtp.NewClient(conn, server.Host())
	if err != nil {
		t.Fatal(err)
	}
	r := newRelay(t, server, func(c *Config) { c.Username, c.Password = "app", "secret" })
	if f := r.signIn(t.Context(), client, distant{conn}); f == nil || !errors.Is(f, errUnencrypted) || len(server.Logins()) > 0 {
		t.Errorf("%v, with logins %v", f, server.Logins())
	}
}

// A tokenStore holds one token.
type tokenStore struct {
	token []byte
	err   error
}

func (s *tokenStore) Load(context.Context, string) ([]byte, error) { return s.token, s.err }

func (s *tokenStore) Save(_ context.Context, _ string, token []byte) error {
	if s.err == nil {
		s.token = token
	}
	return s.err
}

func oauthRelay(t *testing.T, refreshToken string, tokens http.HandlerFunc) (*Relay, *smtptest.Server) {
	issuer := httptest.NewServer(tokens)
	t.Cleanup(issuer.Close)
	server := smtptest.Start(t, smtptest.Options{Auth: []string{"LOGIN", "XOAUTH2"}})
	return newRelay(t, server, func(c *Config) {
		c.Username = "app@example.com"
		c.OAuth = &OAuth{TokenURL: issuer.URL, ClientID: "id", ClientSecret: "hush", Scope: "mail", RefreshToken: refreshToken, Store: &tokenStore{}}
	}), server
}

func tokensSeen(server *smtptest.Server) (tokens []string) {
	for _, login := range server.Logins() {
		tokens = append(tokens, login.Secret)
	}
	return tokens
}

func TestTokenIsKeptUntilTheRelayRefusesIt(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	r, server := oauthRelay(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s %s %d","expires_in":3600}`, r.FormValue("grant_type"), r.FormValue("scope"), issued.Add(1))
	})
	first := r.Check(t.Context())
	server.SetScript(func(s smtptest.Step) (reply smtptest.Reply) {
		if s.Stage == smtptest.AUTH && strings.HasSuffix(s.Credentials.Secret, "1") {
			reply.Line = "334 eyJzdGF0dXMiOiI0MDEifQ=="
		}
		return reply
	})
	revoked, renewed := r.Check(t.Context()), r.Check(t.Context())
	if first != nil || revoked == nil || revoked.Trouble != Credentials || renewed != nil {
		t.Errorf("checks gave %v, %+v and %v", first, revoked, renewed)
	}
	want := []string{"client_credentials mail 1", "client_credentials mail 1", "client_credentials mail 2"}
	if got := tokensSeen(server); !slices.Equal(got, want) {
		t.Errorf("the relay saw %q", got)
	}
}

func TestExpiredTokenIsRefreshedWithTheLatestRefreshTokenThoughTheDatabaseWasOut(t *testing.T) {
	t.Parallel()
	r, server := oauthRelay(t, "r", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"from %s","refresh_token":"%[1]s+","expires_in":1}`, r.FormValue("refresh_token"))
	})
	database := r.OAuth.Store.(*tokenStore)
	for _, err := range []error{nil, errors.New("out"), errors.New("out"), nil} {
		if database.err = err; r.Check(t.Context()) != nil {
			t.Fatal("signing in failed")
		}
	}
	r.OAuth = &OAuth{TokenURL: r.OAuth.TokenURL, RefreshToken: "r", Store: database} // a restart
	_ = r.Check(t.Context())
	if got := tokensSeen(server); !slices.Equal(got, []string{"from r", "from r+", "from r++", "from r+++", "from r++++"}) {
		t.Errorf("the relay saw %q", got)
	}
}

func TestTokenServersRefusalIsExplainedWithoutSecrets(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]Trouble{http.StatusUnauthorized: Credentials, http.StatusServiceUnavailable: Other} {
		r, _ := oauthRelay(t, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, `{"error":"not_today","you_sent":"hush"}`)
		})
		if f := r.Check(t.Context()); f == nil || f.Trouble != want || !strings.Contains(f.Error(), "not_today") || strings.Contains(f.Error(), "hush") {
			t.Errorf("%d gave %#v", status, f)
		}
	}
}
