// Package smtptest is a scripted SMTP server for tests. Left alone it is a strict relay that fails the test when a
// client breaks the protocol; a Script makes it refuse, stall or hang up.
package smtptest

import (
	"crypto/tls"
	"net"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
)

// Options set up a Server. The zero value is a plaintext relay that takes everything.
type Options struct {
	Extensions   []string // EHLO lines; nil means PIPELINING, 8BITMIME, SMTPUTF8 and SIZE
	NoExtensions bool     // offer none of those
	STARTTLS     bool     // offered, not required: Step.TLS and Message.TLS tell whether it was used
	ImplicitTLS  bool
	Auth         []string // of PLAIN, LOGIN and XOAUTH2; MAIL then needs AUTH, which passes unless the script refuses it
	DataAnyway   bool     // answer DATA with 354 though no recipient was accepted, as RFC 2920 allows
	Script       Script

	InMemory  bool          // it has no port: see Dial
	RoundTrip time.Duration // if so
}

// Server listens on 127.0.0.1 until its test ends.
type Server struct {
	t       testing.TB
	options Options
	addr    *net.TCPAddr
	tls     *tls.Config
	caFile  string

	mu             sync.Mutex
	script         Script
	listener       net.Listener // nil while down
	sessions       map[*session]struct{}
	down, finished bool
	messages       []Message
	logins         []Credentials
	connections    Connections
	changed        chan struct{} // closed and replaced by each update
}

// Start starts a server on a free port.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.NoExtensions {
		options.Extensions = nil
	} else if options.Extensions == nil {
		options.Extensions = []string{"PIPELINING", "8BITMIME", "SMTPUTF8", "SIZE 104857600"}
	}
	s := &Server{t: t, options: options, script: options.Script, sessions: map[*session]struct{}{}, changed: make(chan struct{})}
	if options.STARTTLS || options.ImplicitTLS {
		caFile, certificate := testenv.Certificate(t)
		s.caFile, s.tls = caFile, &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if s.addr = (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); !options.InMemory {
		listener := testenv.Listen(t)
		s.addr = listener.Addr().(*net.TCPAddr)
		s.serve(listener)
	}
	t.Cleanup(func() {
		s.update(func() { s.finished = true })
		s.Down()
	})
	return s
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return s.addr.String() }

// Host is always 127.0.0.1.
func (s *Server) Host() string { return s.addr.IP.String() }

// Port stays the same across Down and Up.
func (s *Server) Port() int { return s.addr.Port }

// CAFile is the PEM file that a client must trust, if the server speaks TLS.
func (s *Server) CAFile() string { return s.caFile }

// SetScript replaces the script, for open connections too. With nil every answer is the normal one.
func (s *Server) SetScript(script Script) { s.update(func() { s.script = script }) }

// Down refuses new connections and drops the open ones without a word.
func (s *Server) Down() {
	s.update(func() {
		if s.down = true; s.listener != nil {
			s.listener.Close()
			s.listener = nil
		}
		for c := range s.sessions {
			c.socket.Close()
		}
		clear(s.sessions)
	})
}

// Up undoes Down.
func (s *Server) Up() {
	s.t.Helper()
	if s.update(func() { s.down = false }); !s.options.InMemory {
		listener, err := net.Listen("tcp", s.Addr())
		testenv.Check(s.t, err)
		s.serve(listener)
	}
}

// DropIdle closes the connections that are between messages, after sending them line unless it is empty.
func (s *Server) DropIdle(line string) {
	var dropped []*session
	s.update(func() {
		for c := range s.sessions {
			if c.idle {
				c.parting = &line
				_ = c.socket.SetReadDeadline(time.Now()) // wakes the session, which alone may write
				dropped = append(dropped, c)
			}
		}
	})
	for _, c := range dropped {
		<-c.ended
	}
}

func (s *Server) serve(listener net.Listener) {
	s.update(func() { s.listener = listener })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.accept(conn, listener)
		}
	}()
}

func (s *Server) accept(conn net.Conn, by net.Listener) (accepted bool) {
	s.update(func() {
		if accepted = !s.down && s.listener == by; !accepted {
			conn.Close()
			return
		}
		s.connections.Total++
		c := newSession(s, conn, s.connections.Total)
		s.sessions[c] = struct{}{}
		s.connections.Peak = max(s.connections.Peak, len(s.sessions))
		go c.run()
	})
	return accepted
}

// update changes the server's state and wakes whoever waits on it.
func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// locked is update for what no waiter looks at.
func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
