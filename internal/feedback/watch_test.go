package feedback

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-sasl"

	"mailq/internal/mail/relay"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

// An imapServer has one user, whose password is the relay's, and keeps all that is said on its connections.
type imapServer struct {
	t      *testing.T
	user   *imapmemserver.User
	source Source
	opened atomic.Int32
	mute   atomic.Bool // it announces no mail during an IDLE

	mu   sync.Mutex
	said strings.Builder
}

func startIMAP(t *testing.T) *imapServer {
	s := &imapServer{t: t, user: imapmemserver.NewUser("app@example.com", "the relay's")}
	testenv.Check(t, s.user.Create("Bounces", nil))
	users := imapmemserver.New()
	users.AddUser(s.user)
	server := imapserver.New(&imapserver.Options{DebugWriter: s, Logger: log.New(io.Discard, "", 0),
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			s.opened.Add(1)
			return tokenSession{users.NewSession(), s}, nil, nil
		}})
	caFile, certificate := testenv.Certificate(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	go server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { _ = server.Close() })
	pem, err := os.ReadFile(caFile)
	testenv.Check(t, err)
	s.source.Relay = relay.New(relay.Config{Name: "smtp", Password: "the relay's", RootCAs: x509.NewCertPool()}, slog.New(slog.DiscardHandler))
	s.source.RootCAs.AppendCertsFromPEM(pem)
	s.source.Mailbox, err = ParseMailbox(fmt.Sprintf("imaps://app@example.com@%s/Bounces", listener.Addr()), "")
	testenv.Check(t, err)
	return s
}

// A tokenSession also signs in whoever shows the OAuth token "good".
type tokenSession struct {
	imapserver.Session
	server *imapServer
}

func (s tokenSession) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	if s.server.mute.Load() {
		<-stop
		return nil
	}
	return s.Session.Idle(w, stop)
}

func (tokenSession) AuthenticateMechanisms() []string { return []string{"XOAUTH2"} }

func (s tokenSession) Authenticate(string) (sasl.Server, error) { return s, nil }

func (s tokenSession) Next(response []byte) (challenge []byte, done bool, err error) {
	if string(response) != "user=app@example.com\x01auth=Bearer good\x01\x01" {
		return nil, true, imapserver.ErrAuthFailed
	}
	return nil, true, s.Login("app@example.com", "the relay's")
}

func (s *imapServer) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.said.Write(p)
}

func (s *imapServer) count(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(s.said.String(), text)
}

func (s *imapServer) deliver(text string, at time.Time) {
	_, err := s.user.Append("Bounces", strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")), &imap.AppendOptions{Time: at})
	testenv.Check(s.t, err)
}

func (s *imapServer) rig(db *store.Store) *rig {
	return newRig(s.t, db, Config{Sources: []Source{s.source}, Secrets: []Secrets{{}}})
}

func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) bounceOf(user string) string {
	return r.stamped(dsn(strings.Replace(failed, "a@", user+"@", 1)))
}

// expectBounces waits for the last of some users' bounces, and checks that no others have come.
func (r *rig) expectBounces(users ...string) {
	r.t.Helper()
	var want []string
	for _, user := range users {
		want = append(want, strings.Replace(gone, "a@", user+"@", 1))
	}
	testenv.Eventually(r.t, want[len(want)-1], func() bool { return strings.Contains(brief(r.events()), want[len(want)-1]) })
	if got := brief(r.events()); got != strings.Join(want, "; ") {
		r.t.Fatalf("got %s, want those of %q", got, users)
	}
}

func TestAMailboxIsReadOnceFromWhereItWasLeftAndStaysAsItIs(t *testing.T) {
	t.Parallel()
	server, db := startIMAP(t), openStore(t, store.Options{})
	r := server.rig(db)
	server.deliver(r.bounceOf("old"), time.Now().Add(-time.Hour))
	server.deliver(r.bounceOf("first"), time.Now())
	stop := r.run()
	r.expectBounces("first")
	testenv.Eventually(t, "it to idle", func() bool { return server.count("+ idling") > 0 })
	server.deliver("From: mum@example.org\nSubject: A private subject\n\nA private text\n", time.Now())
	server.deliver(r.bounceOf("second"), time.Now())
	r.expectBounces("first", "second")
	stop()

	server.deliver(r.bounceOf("third"), time.Now().Add(-time.Hour))
	stop = r.run()
	r.expectBounces("first", "second", "third")
	stop()
	status, err := server.user.Status("Bounces", &imap.StatusOptions{NumUnseen: true})
	if testenv.Check(t, err); *status.NumUnseen != 5 || server.count(" SELECT ") > 0 || server.count("private") > 0 {
		t.Errorf("%d unseen after:\n%s", *status.NumUnseen, &server.said)
	}

	// A folder that is made anew numbers its mail from 1 again.
	testenv.Check(t, server.user.Delete("Bounces"))
	testenv.Check(t, server.user.Create("Bounces", nil))
	server.deliver(r.bounceOf("old"), time.Now().Add(-time.Hour))
	server.deliver(r.bounceOf("fourth"), time.Now())
	r.run()
	r.expectBounces("first", "second", "third", "fourth")
}

func TestABounceThatTheServerDoesNotAnnounceIsReadAllTheSame(t *testing.T) {
	t.Parallel()
	server := startIMAP(t)
	server.mute.Store(true)
	r := server.rig(openStore(t, store.Options{}))
	r.run()
	testenv.Eventually(t, "it to idle", func() bool { return server.count("+ idling") > 0 })
	server.deliver(r.bounceOf("a"), time.Now())
	r.expectBounces("a")
}

func TestABounceThatCouldNotBeStoredIsReadAgain(t *testing.T) {
	t.Parallel()
	server, db := startIMAP(t), openStore(t, store.Options{})
	broken := server.rig(db)
	broken.failure = store.ErrUnavailable
	server.deliver(broken.bounceOf("a"), time.Now())
	stop := broken.run()
	testenv.Eventually(t, "a second try", func() bool { return server.opened.Load() > 1 })
	stop()
	mended := server.rig(db)
	mended.run()
	mended.expectBounces("a")
}

func TestOneNodeReadsAMailboxUntilItStops(t *testing.T) {
	t.Parallel()
	server, options := startIMAP(t), store.Options{Database: testenv.Postgres(t)}
	first, second := server.rig(openStore(t, options)), server.rig(openStore(t, options))
	server.deliver(first.bounceOf("a"), time.Now())
	stop := first.run()
	first.expectBounces("a")
	testenv.Eventually(t, "it to idle", func() bool { return server.count("+ idling") > 0 })
	second.run()
	server.deliver(first.bounceOf("b"), time.Now())
	first.expectBounces("a", "b")
	if n := server.opened.Load(); n != 1 {
		t.Errorf("%d connections", n)
	}
	stop()
	server.deliver(first.bounceOf("c"), time.Now())
	second.expectBounces("c")
}

func TestAMailboxTakesTheRelaysOAuthToken(t *testing.T) {
	t.Parallel()
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"good","expires_in":3600}`)
	}))
	defer tokens.Close()
	source := startIMAP(t).source
	source.Password, source.OAuth = "", &relay.OAuth{TokenURL: tokens.URL, ClientID: "id", ClientSecret: "secret"}
	testenv.Check(t, source.CheckMailbox(t.Context(), ""))
}

func TestAMailboxThatCannotBeReadSaysWhy(t *testing.T) {
	t.Parallel()
	server := startIMAP(t)
	testenv.Check(t, server.source.CheckMailbox(t.Context(), ""))
	untrusting, misnamed := server.source, server.source
	untrusting.Relay = relay.New(relay.Config{}, slog.New(slog.DiscardHandler))
	misnamed.Mailbox, _ = ParseMailbox(server.source.Mailbox.String()+"/Other", "")
	for mention, source := range map[string]Source{"certificate": untrusting, `"Bounces/Other"`: misnamed} {
		if err := source.CheckMailbox(t.Context(), ""); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%v does not mention %s", err, mention)
		}
	}
	r := server.rig(openStore(t, store.Options{}))
	r.SetSecrets([]Secrets{{Mailbox: "wrong"}})
	r.run()
	testenv.Eventually(t, "the problem to show", func() bool {
		statuses, err := r.Statuses(t.Context())
		return err == nil && strings.Contains(statuses[0].Problem, "credentials")
	})
}
