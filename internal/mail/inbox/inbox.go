// Package inbox is the SMTP server behind `mailq dev`. It keeps what it is sent in memory, for people and tests to read.
package inbox

import (
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/emersion/go-smtp"
)

// Past either limit the oldest mail goes.
const (
	maxMails = 1000
	maxBytes = 256 << 20
)

// Inbox captures mail. It is safe for concurrent use.
type Inbox struct {
	listener net.Listener
	server   *smtp.Server

	mu        sync.Mutex
	entries   []*entry // oldest first
	bytes     int
	deferrals map[envelopePair]int
	arrived   chan struct{} // closed and replaced by each capture
	onCapture func(to []string, raw []byte)
}

// Listen starts an inbox on a free loopback port.
func Listen() (*Inbox, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the inbox: %w", err)
	}
	in := &Inbox{listener: listener, deferrals: map[envelopePair]int{}, arrived: make(chan struct{})}
	in.server = newServer(in)
	go in.server.Serve(listener) //nolint:errcheck // it ends only when the listener is closed
	return in, nil
}

// Port is where the inbox listens, on 127.0.0.1.
func (in *Inbox) Port() int { return in.listener.Addr().(*net.TCPAddr).Port }

// Close stops listening and drops open connections. Captured mail stays readable.
func (in *Inbox) Close() error {
	// The server knows the listener only once Serve has begun.
	defer in.listener.Close()
	return in.server.Close()
}

// Clear forgets the matching mail and, if that leaves none, who has been deferred.
func (in *Inbox) Clear(filter Filter) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries, in.bytes = slices.DeleteFunc(in.entries, func(e *entry) bool { return filter.matches(&e.summary) }), 0
	for _, e := range in.entries {
		in.bytes += len(e.summary.Raw)
	}
	if len(in.entries) == 0 {
		clear(in.deferrals)
	}
}

// Get returns a mail whole.
func (in *Inbox) Get(id string) (Mail, bool) {
	found := in.find(func(m *Mail) bool { return m.ID == id })
	if len(found) == 0 {
		return Mail{}, false
	}
	return found[0].whole(), true
}

// List returns the matching mail, newest first, with nothing read from its bodies.
func (in *Inbox) List(filter Filter) (mails []Mail) {
	for _, e := range in.find(filter.matches) {
		mails = append(mails, e.summary)
	}
	return mails
}

// Arrival returns a channel that the next mail closes.
func (in *Inbox) Arrival() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.arrived
}

// Follow has a function called with each mail that is captured from now on. It must not wait, or change the mail.
func (in *Inbox) Follow(onCapture func(to []string, raw []byte)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.onCapture = onCapture
}

func (in *Inbox) find(matches func(*Mail) bool) (found []*entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, e := range slices.Backward(in.entries) {
		if matches(&e.summary) {
			found = append(found, e)
		}
	}
	return found
}

func (in *Inbox) capture(e *entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries = append(in.entries, e)
	in.bytes += len(e.summary.Raw)
	for len(in.entries) > maxMails || in.bytes > maxBytes {
		in.bytes -= len(in.entries[0].summary.Raw)
		in.entries = slices.Delete(in.entries, 0, 1)
	}
	close(in.arrived)
	in.arrived = make(chan struct{})
	if in.onCapture != nil {
		in.onCapture(e.summary.To, e.summary.Raw)
	}
}
