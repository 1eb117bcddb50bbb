package feedback

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

const ourID queue.ID = 1<<61 + 42

// A rig is a Service whose events go to a list. It has a relay for each provider, named after it.
type rig struct {
	*Service
	t testing.TB

	mu       sync.Mutex
	recorded []queue.Feedback
	failure  error
}

func openStore(t testing.TB, options store.Options) *store.Store {
	if options.Database == "" {
		options.Database = testenv.SQLite(t)
	}
	db, err := store.Open(t.Context(), options)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	return db
}

func newRig(t testing.TB, db *store.Store, config Config) *rig {
	r, log := &rig{t: t}, slog.New(slog.DiscardHandler)
	if config.Sources == nil {
		for _, name := range relay.ProviderNames() {
			config.Sources = append(config.Sources, Source{Relay: relay.New(relay.Config{Name: name, Settings: "MAILQ_SMTP"}, log), Provider: name})
			config.Secrets = append(config.Secrets, Secrets{Post: "secret of " + name})
		}
	}
	if config.Transport == nil {
		config.Transport = offline{}
	}
	var err error
	r.Service, err = New(t.Context(), config, db, func(_ context.Context, events []queue.Feedback) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.failure == nil {
			r.recorded = append(r.recorded, events...)
		}
		return r.failure
	}, log)
	testenv.Check(t, err)
	return r
}

func (r *rig) events() []queue.Feedback {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.recorded)
}

// stamped puts the stamp of ourID in place of STAMP.
func (r *rig) stamped(text string) string {
	return strings.ReplaceAll(text, "STAMP", r.stamps.make(ourID))
}

// post returns the events that a body must give without an error.
func (r *rig) post(relayName, body string) []queue.Feedback {
	r.t.Helper()
	r.recorded = nil
	testenv.Check(r.t, r.Receive(r.t.Context(), relayName, "", []byte(r.stamped(body))))
	return r.recorded
}

// brief writes events as "kind recipient", with a bounce's cause, a ! if it suppresses, and the relay's id if that is all.
func brief(events []queue.Feedback) string {
	var lines []string
	for _, e := range events {
		line := fmt.Sprint(e.Kind, " ", e.Recipient, " ", e.Cause)
		if e.NoSuchAddress {
			line += "!"
		}
		if e.Guessed {
			line += "?"
		}
		if e.Message != ourID {
			line += " #" + e.RelayID
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "; ")
}

const (
	gone = "bounced a@example.org The address does not exist!"
	full = "bounced a@example.org The mailbox is full"
	held = "bounced a@example.org The provider no longer sends to this address"
)

// offline keeps tests off the network.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.New("offline") }

func expectWellFormed(t *testing.T, events []queue.Feedback) {
	for _, e := range events {
		all := e.Reply + e.Recipient + e.RelayID
		if e.Kind == "" || (e.Message == 0) == (e.RelayID == "") || e.At.IsZero() || e.At.After(time.Now()) ||
			(e.Kind == queue.Bounced) != (e.Cause != "") || len(e.Reply) > maxReply || !utf8.ValidString(all) || strings.ContainsAny(all, "\x00\r\n") {
			t.Errorf("%+v", e)
		}
	}
}
