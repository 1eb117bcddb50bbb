package queue_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

const roundTrip = 20 * time.Millisecond

// A world is a rig with mailq's default settings, whose relays are 20 ms away. It needs a fake clock.
type world struct {
	*rig
	log      logbook
	relay    *witness // the first
	backup   *witness
	numbered int
}

// A witness records what one relay has seen.
type witness struct {
	mu      sync.Mutex
	script  smtptest.Script
	offered int                    // transactions
	copies  map[string][]time.Time // by recipient: when the relay kept a message
}

func newWorld(t *testing.T, relays ...relayPlan) *world {
	w, witnesses := &world{}, []*witness{nil, nil}
	for i := range relays {
		p := &relays[i]
		witnesses[i] = &witness{script: p.Script, copies: map[string][]time.Time{}}
		p.Script, p.InMemory, p.RoundTrip, p.connections = witnesses[i].see, true, roundTrip, cmp.Or(p.connections, 8)
	}
	w.relay, w.backup = witnesses[0], witnesses[1]
	w.rig = newRig(t, plan{
		Config: queue.Config{RetryMin: 10 * time.Second, RetryMax: time.Hour, MaxAttempts: 25},
		relays: relays, log: slog.New(slog.NewTextHandler(&w.log, nil)),
	}).run()
	return w
}

// inWorld runs a parallel subtest.
func inWorld(t *testing.T, name string, relays []relayPlan, test func(*testing.T, *world)) {
	t.Run(name, func(t *testing.T) {
		inFakeTime(t, func(t *testing.T) { test(t, newWorld(t, relays...)) })
	})
}

func alone(script smtptest.Script) []relayPlan { return []relayPlan{scripted(script)} }

func backed(script smtptest.Script) []relayPlan { return []relayPlan{scripted(script), {}} }

func (w *witness) see(s smtptest.Step) (reply smtptest.Reply) {
	w.mu.Lock()
	script := w.script
	if s.Stage == smtptest.MAIL {
		w.offered++
	}
	w.mu.Unlock()
	if script != nil {
		reply = script(s)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.Stage == smtptest.Dot && (reply == smtptest.Reply{} || reply.Keep) {
		for _, to := range s.Recipients {
			w.copies[to] = append(w.copies[to], time.Now())
		}
	}
	return reply
}

func (w *witness) follow(script smtptest.Script) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.script = script
}

// offers counts the transactions since it was last called.
func (w *witness) offers() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, w.offered = w.offered, 0
	return n
}

// got counts the copies that went to some addresses, or else to anyone.
func (w *witness) got(addresses ...string) (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, to := range addresses {
		n += len(w.copies[to])
	}
	for _, copies := range w.copies {
		if addresses == nil {
			n += len(copies)
		}
	}
	return n
}

// A batch is messages that were accepted together, each for one recipient.
type batch struct {
	ids []queue.ID
	to  []string
}

// mail sends n messages like e. A # in an address stands for a number that is new each time, and % for one of ten.
func (w *world) mail(n int, to string, e mail.Email) (b batch) {
	e.Subject = cmp.Or(e.Subject, "Hello")
	drafts := make([]queue.Draft, n)
	for i := range drafts {
		w.numbered++
		e.To = []string{strings.NewReplacer("#", fmt.Sprint(w.numbered), "%", fmt.Sprint(w.numbered%10)).Replace(to)}
		drafts[i], b.to = w.draft(e), append(b.to, e.To[0])
	}
	if n > 0 {
		b.ids = w.enqueue(drafts...)
	}
	return b
}

const anyone = "user#@d%.example"

func (w *world) good(n int) batch { return w.mail(n, anyone, mail.Email{}) }

// wantWithin lets time pass, and checks that a relay then has one copy of each message.
func (w *world) wantWithin(wait time.Duration, relay *witness, b batch) {
	w.t.Helper()
	time.Sleep(wait)
	if got := relay.got(b.to...); got != len(b.to) {
		w.t.Errorf("%v: after %v the relay has %d copies of %d messages; the first: %+v\n%s", time.Now(), wait, got, len(b.to), w.record(b.ids[0]).Attempts, w.log.String())
	}
}

func (w *world) dead() int { return must(w.Health(w.t.Context())).Dead }

func (w *world) wantNoDeadLetter() {
	w.t.Helper()
	if dead := must(w.store.List(w.t.Context(), queue.Filter{Status: queue.Failed}, 1)); len(dead) > 0 {
		w.t.Errorf("%d dead letters, such as %s\n%s", w.dead(), dead[0].History, w.log.String())
	}
}

func (w *world) atMost(what string, got, most int) {
	w.t.Helper()
	if got > most {
		w.t.Errorf("%s: %d, want at most %d", what, got, most)
	}
}

type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (w *world) copies(to ...string) int {
	if w.backup == nil {
		return w.relay.got(to...)
	}
	return w.relay.got(to...) + w.backup.got(to...)
}
