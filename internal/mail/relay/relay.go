// Package relay talks to one SMTP relay: it keeps connections open, pipelines transactions over them, and says
// what each reply hints at.
package relay

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/mail"
)

// Config describes a relay.
type Config struct {
	Name     string
	Settings string // what its settings' names start with, for advice: MAILQ_SMTP

	Host       string
	Port       int
	TLS        TLSMode
	RootCAs    *x509.CertPool // nil means the system's
	Helo       string         // empty means our address
	Username   string
	Password   string
	OAuth      *OAuth
	Pipelining bool

	Habits mail.Habits

	Connections int
	// IdleTimeout is how long an unused connection stays open. Zero means 20 seconds.
	IdleTimeout time.Duration
	// DialContext opens the TCP connection. Nil means the network's.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
}

const (
	// crowdedFor is how long a connection stays closed after the relay called it one too many.
	crowdedFor = time.Minute
	// cappedFor is how long a cap on the messages of a connection is taken on trust.
	cappedFor = 10 * time.Minute
)

// A Relay is safe for use by many goroutines.
type Relay struct {
	Config
	log *slog.Logger

	mu      sync.Mutex
	down    *Failure      // why the last dial failed, until a Probe
	changed chan struct{} // closed and replaced when a waiter should look again
	line    []int         // the tickets of those who wait for a session, in the order of their coming
	tickets int
	idle    []*Session // the most recently used last
	open    int        // connections, with those being dialled
	dialing int
	crowded learnt // the most connections
	capped  learnt // the most messages on one
}

// learnt is a limit that the relay's replies have shown.
type learnt struct {
	limit int
	until time.Time
}

// or returns the limit while it lasts, and otherwise after that.
func (l learnt) or(otherwise int) int {
	if time.Now().Before(l.until) {
		return l.limit
	}
	return otherwise
}

// New does not connect.
func New(config Config, log *slog.Logger) *Relay {
	if config.IdleTimeout == 0 {
		config.IdleTimeout = 20 * time.Second
	}
	if config.DialContext == nil {
		config.DialContext = (&net.Dialer{Timeout: connectTimeout}).DialContext
	}
	return &Relay{Config: config, log: log.With("relay", config.Name), changed: make(chan struct{})}
}

// Session returns an open connection for the caller alone, until Release. With fresh it is a new one. The error is
// ctx's, or a *Failure; once a dial has failed, all get that failure until the next Probe. Ending ctx cuts the
// connection.
func (r *Relay) Session(ctx context.Context, fresh bool) (*Session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if session, err := r.awaitTurn(ctx, fresh); session != nil || err != nil {
		return session, err
	}
	return r.connect(ctx)
}

// Probe dials, even if that failed before, and keeps the connection for the next message.
func (r *Relay) Probe(ctx context.Context) *Failure {
	r.Close()
	r.mu.Lock()
	r.down = nil
	r.mu.Unlock()
	session, err := r.Session(ctx, false)
	if err == nil {
		session.Release()
	}
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Blame == breaker.Down {
		return failure
	}
	return nil
}

// awaitTurn returns an idle session, or nil if the caller may dial. Callers are served in order: else a busy sender
// would take back each connection that it releases, and the others' messages would wait for ever.
func (r *Relay) awaitTurn(ctx context.Context, fresh bool) (idle *Session, err error) {
	r.tickets++
	ticket := r.tickets
	r.line = append(r.line, ticket)
	defer func() {
		r.line = slices.DeleteFunc(r.line, func(other int) bool { return other == ticket })
		r.wakeWaiters()
	}()
	for ctx.Err() == nil {
		// Until one dial has worked, no other starts: a wrong password is tried once, not once for each sender.
		mayDial := r.open < r.crowded.or(r.Connections) && (r.dialing == 0 || r.open > r.dialing)
		switch {
		case r.down != nil:
			return nil, r.down
		case r.line[0] != ticket, len(r.idle) == 0 && !mayDial:
			r.wait(ctx)
		case len(r.idle) > 0 && !fresh:
			return r.takeIdle(), nil
		case mayDial:
			return nil, nil
		default:
			inTheWay := r.takeIdle()
			r.mu.Unlock()
			inTheWay.close()
			r.mu.Lock()
		}
	}
	return nil, ctx.Err()
}

func (r *Relay) takeIdle() *Session {
	session := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	session.idleTimer.Stop()
	session.used = true
	return session
}

// connect, like awaitTurn and wait, is called with the lock held, and lets go of it meanwhile.
func (r *Relay) connect(ctx context.Context) (*Session, error) {
	r.open++
	r.dialing++
	r.mu.Unlock()
	session, failure := r.dial(ctx)
	r.mu.Lock()
	r.dialing--
	defer r.wakeWaiters()
	if failure == nil {
		return session, nil
	}
	r.open--
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if !r.limitConnections(failure, r.open) {
		r.down = failure
	}
	return nil, failure
}

func (r *Relay) wait(ctx context.Context) {
	changed := r.changed
	r.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	r.mu.Lock()
}

func (r *Relay) wakeWaiters() {
	if len(r.line) > 0 {
		close(r.changed)
		r.changed = make(chan struct{})
	}
}

// limitConnections answers "too many connections" by keeping to the others that are open, for a while. It reports false
// if the failure is another, or there are no others. Otherwise it clears the failure's blame, so that no mail is
// paused.
func (r *Relay) limitConnections(f *Failure, others int) bool {
	if f.Trouble != TooManyConnections || others == 0 {
		return false
	}
	others = min(others, r.crowded.or(r.Connections))
	r.crowded, f.Blame = learnt{others, time.Now().Add(crowdedFor)}, breaker.Nobody
	r.log.Warn("the relay wants fewer connections", "connections", others, "for", crowdedFor)
	return true
}

// noteCap records that a connection got a 4xx after so many messages. The same number twice in a row is taken for the
// relay's limit, and connections are then replaced before they reach it.
func (r *Relay) noteCap(messages int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if messages == 0 || messages != r.capped.limit {
		r.capped = learnt{limit: messages}
	} else {
		r.capped.until = time.Now().Add(cappedFor)
	}
}

// messagesLeft is how many more messages the connection may carry.
func (s *Session) messagesLeft() int {
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	return s.relay.capped.or(math.MaxInt) - s.carried
}

// Release keeps the connection for the next message, if it is still good. It abandons any unfinished transaction.
func (s *Session) Release() {
	r := s.relay
	if s.unfinished > 0 {
		s.Abort()
	}
	if s.lost || s.spent || s.messagesLeft() <= 0 {
		s.close()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s.idleTimer = time.AfterFunc(r.IdleTimeout, func() { r.closeIdle(func(idle *Session) bool { return idle == s }) })
	r.idle = append(r.idle, s)
	r.wakeWaiters()
}

func (s *Session) close() {
	s.quit()
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	s.relay.open--
	s.relay.wakeWaiters()
}

// Close says goodbye on every idle connection.
func (r *Relay) Close() { r.closeIdle(func(*Session) bool { return true }) }

func (r *Relay) closeIdle(chosen func(*Session) bool) {
	var closing sync.WaitGroup
	r.mu.Lock()
	r.idle = slices.DeleteFunc(r.idle, func(s *Session) bool {
		if chosen(s) {
			s.idleTimer.Stop()
			closing.Go(s.close)
		}
		return chosen(s)
	})
	r.mu.Unlock()
	closing.Wait()
}
