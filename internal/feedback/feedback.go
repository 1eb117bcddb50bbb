// Package feedback learns what became of mail after the relay's 250: from providers' events, and from bounce and
// complaint mail. It stamps outgoing mail, so that each report finds its message.
package feedback

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
	"mailq/internal/store"
)

var (
	// ErrNotSetUp means that there is no such relay, or that it has no feedback secret.
	ErrNotSetUp = errors.New("no relay of this name takes feedback: set its FEEDBACK_SECRET, such as MAILQ_SMTP_FEEDBACK_SECRET for /feedback/smtp")
	// ErrWrongSecret means that a post does not have its relay's secret.
	ErrWrongSecret = errors.New("give the relay's feedback secret as the password of Basic authentication, or as ?secret=")
)

// A Recorder returns once the events are on disk. It passes over those that match no message.
type Recorder func(context.Context, []queue.Feedback) error

// A Source is a relay, with the ways by which its feedback comes.
type Source struct {
	*relay.Relay
	Provider string
	Mailbox  *Mailbox // nil for none
}

// Secrets are those of one Source.
type Secrets struct {
	Post    string // empty if it takes no posts
	Mailbox string // empty means the relay's own credentials
}

// Config says where feedback comes from.
type Config struct {
	Sources []Source
	Secrets []Secrets // in the order of Sources
	// Simulated is for `mailq dev`, whose inbox makes feedback up.
	Simulated bool
	// Transport confirms SNS subscriptions. Nil means the network's.
	Transport http.RoundTripper
}

// Service is safe for concurrent use.
type Service struct {
	sources   []*source
	secrets   atomic.Pointer[[]Secrets]
	simulated bool
	stamps    stamps
	sns       *http.Client
	store     *store.Store
	recorder  Recorder
	log       *slog.Logger
}

type source struct {
	Source
	index           int
	heardAtThrottle rate.Sometimes
}

// New reads no mailbox before Run.
func New(ctx context.Context, config Config, db *store.Store, recorder Recorder, log *slog.Logger) (*Service, error) {
	key, err := db.Secret(ctx, "stamp")
	if err != nil {
		return nil, err
	}
	s := &Service{simulated: config.Simulated, stamps: newStamps(key), sns: newSNSClient(config.Transport), store: db, recorder: recorder, log: log}
	for i, from := range config.Sources {
		s.sources = append(s.sources, &source{Source: from, index: i, heardAtThrottle: rate.Sometimes{Interval: 10 * time.Second}})
	}
	s.SetSecrets(config.Secrets)
	return s, nil
}

// SetSecrets applies to the next post, and to the next connection to a mailbox.
func (s *Service) SetSecrets(secrets []Secrets) { s.secrets.Store(&secrets) }

func (s *Service) secretsOf(from *source) Secrets { return (*s.secrets.Load())[from.index] }

func (s *Service) source(name string) *source {
	if i := slices.IndexFunc(s.sources, func(from *source) bool { return from.Name == name }); i >= 0 {
		return s.sources[i]
	}
	return nil
}

// IsSetUp reports whether feedback can come for the mail that a relay has taken.
func (s *Service) IsSetUp(relayName string) bool {
	from := s.source(relayName)
	return from != nil && s.getsFeedback(from)
}

func (s *Service) getsFeedback(from *source) bool {
	return s.simulated || from.Mailbox != nil || s.secretsOf(from).Post != ""
}

// Authenticate returns ErrNotSetUp, ErrWrongSecret or nil.
func (s *Service) Authenticate(relayName, secret string) error {
	from := s.source(relayName)
	if from == nil || s.secretsOf(from).Post == "" {
		return ErrNotSetUp
	}
	shown, right := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(s.secretsOf(from).Post))
	if subtle.ConstantTimeCompare(shown[:], right[:]) == 0 {
		return ErrWrongSecret
	}
	return nil
}
