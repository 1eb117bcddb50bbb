package queue_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/apps"
	"mailq/internal/breaker"
	"mailq/internal/courier"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

const (
	ana = "ana@example.org"
	bo  = "bo@example.org"
	cy  = "cy@example.org"

	// brief is a wait that a test sits through, and never is one that outlasts it.
	brief = 20 * time.Millisecond
	never = 24 * time.Hour
)

// A plan says how a rig differs from the usual: one relay with one connection, brief waits, and SQLite.
type plan struct {
	queue.Config
	database string
	relays   []relayPlan
	log      *slog.Logger
	clock    func() time.Time
}

type relayPlan struct {
	smtptest.Options
	connections   int
	limit         int // on connections, as an operator sets it
	maxRecipients int
	perRecipient  time.Duration
	domains       []string
	noPipelining  bool
}

func scripted(script smtptest.Script) relayPlan {
	return relayPlan{Options: smtptest.Options{Script: script}}
}

// A rig is a queue on a real store, whose relays are scripted servers.
type rig struct {
	*queue.EmailQueue
	t        *testing.T
	store    *store.Store
	composer *mail.Composer
	servers  []*smtptest.Server
	server   *smtptest.Server // the first
	stop     func()           // returns when Run has
}

// newRig accepts, but sends nothing until run.
func newRig(t *testing.T, p plan) *rig {
	t.Helper()
	if p.relays == nil {
		p.relays = []relayPlan{{}}
	}
	r := &rig{t: t, composer: must(mail.NewComposer("app@example.com", nil, nil))}
	log := cmp.Or(p.log, slog.New(slog.DiscardHandler))
	if p.database == "" {
		p.database = storetest.SQLite(t)
	}
	options := store.Options{Database: p.database, Clock: p.clock, NewRedactor: outbox.NewRedactor}
	for i, rp := range p.relays {
		server := smtptest.Start(t, rp.Options)
		limits := courier.Limits{Workers: max(rp.connections, 1), Connections: rp.limit, MaxRecipients: cmp.Or(rp.maxRecipients, 50)}
		config := relay.Config{
			Name: fmt.Sprint("relay", i), Host: server.Host(), Port: server.Port(), TLS: relay.NoTLS,
			Pipelining: !rp.noPipelining, Connections: limits.MostConnections(),
		}
		if rp.InMemory {
			config.DialContext = server.Dial
		}
		if rp.Auth != nil {
			config.Username, config.Password = "app", "secret"
		}
		outlet := courier.Outlet(relay.New(config, log), r.composer, nil, limits)
		outlet.Domains, outlet.PerRecipient = rp.domains, rp.perRecipient
		p.Outlets, options.Routes = append(p.Outlets, outlet), append(options.Routes, rp.domains...)
		r.servers = append(r.servers, server)
		r.server = r.servers[0]
	}
	r.store = must(store.Open(t.Context(), options))
	t.Cleanup(r.close)
	p.RetryMin, p.MaxAttempts, p.MaxAge = cmp.Or(p.RetryMin, brief), cmp.Or(p.MaxAttempts, 3), cmp.Or(p.MaxAge, 3*never)
	p.RetryMax, p.Limit, p.Grace = cmp.Or(p.RetryMax, p.RetryMin), cmp.Or(p.Limit, 1_000_000), cmp.Or(p.Grace, testenv.Patience)
	p.Keep = queue.Retention{Bodies: never, History: never}
	r.EmailQueue = queue.New(r.store, p.Config, log)
	return r
}

// withRelays is a parallel test's rig, where only the relays matter.
func withRelays(t *testing.T, relays ...relayPlan) *rig {
	t.Parallel()
	return newRig(t, plan{relays: relays})
}

func (r *rig) run() *rig {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	return r
}

func (r *rig) close() {
	if r.stop != nil {
		r.stop()
	}
	if r.store != nil {
		check(r.store.Close())
		r.store = nil
	}
}

// must and check are for steps that only set a test up.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// draft fills in a recipient and a body where e has none.
func (r *rig) draft(e mail.Email) queue.Draft {
	if e.To == nil {
		e.To = []string{ana}
	}
	if e.Template == nil && e.Text == nil {
		e.Text = new("Hello")
	}
	return must(r.admit(e)).Draft()
}

func (r *rig) admit(e mail.Email) (*intake.Admitted, error) {
	return intake.New(r.EmailQueue, r.composer, new(apps.Directory)).Admit(apps.Sender("app"), &e)
}

func (r *rig) offer(e mail.Email) (queue.Receipt, error) {
	return r.Enqueue(r.t.Context(), queue.Request{Drafts: []queue.Draft{r.draft(e)}})
}

func (r *rig) enqueue(drafts ...queue.Draft) []queue.ID {
	return must(r.Enqueue(r.t.Context(), queue.Request{Drafts: drafts})).IDs
}

func (r *rig) post(e mail.Email) queue.ID { return must(r.offer(e)).IDs[0] }

func (r *rig) send(subject string, to ...string) queue.ID {
	return r.post(mail.Email{Subject: subject, To: to})
}

// sendMany sends n messages, with the subjects m0, m1 and so on.
func (r *rig) sendMany(n int, to ...string) []queue.ID {
	drafts := make([]queue.Draft, n)
	for i := range drafts {
		drafts[i] = r.draft(mail.Email{Subject: fmt.Sprint("m", i), To: to})
	}
	return r.enqueue(drafts...)
}

func (r *rig) record(id queue.ID) outbox.Record {
	return must(outbox.New(r.EmailQueue, r.composer).Get(r.t.Context(), apps.Admin(), id.String()))
}

// await returns a message's record once it has a status, and fails as soon as it ends with another.
func (r *rig) await(id queue.ID, status queue.Status) (record outbox.Record) {
	r.t.Helper()
	testenv.Eventually(r.t, "a message to be "+string(status), func() bool {
		record = r.record(id)
		return record.Status == status || record.Status.Final()
	})
	if record.Status != status {
		r.t.Fatalf("%q is %s (%s), want %s; attempts: %v", record.Summary.Subject, record.Status, record.Reason, status, record.Attempts)
	}
	return record
}

func (r *rig) awaitSent(ids ...queue.ID) {
	r.t.Helper()
	for _, id := range ids {
		r.await(id, queue.Sent)
	}
}

func (r *rig) awaitDead(id queue.ID, reason queue.Reason) outbox.Record {
	r.t.Helper()
	record := r.await(id, queue.Failed)
	equal(r.t, "the reason", record.Reason, reason)
	return record
}

// awaitStopped returns the pause that keeps the first relay from taking any mail.
func (r *rig) awaitStopped() (pause *breaker.Pause) {
	r.t.Helper()
	testenv.Eventually(r.t, "the relay to be paused", func() bool {
		pause = r.Relays()[0].Stopped
		return pause != nil
	})
	return pause
}

// withLongWaits is withRelays where no backoff ends during the test, and pauses have their real lengths.
func withLongWaits(t *testing.T, relays ...relayPlan) *rig {
	t.Parallel()
	return newRig(t, plan{Config: queue.Config{RetryMin: never}, relays: relays})
}

func subjects(server *smtptest.Server) (all []string) {
	for _, m := range server.Messages() {
		all = append(all, m.Subject())
	}
	return all
}

// envelopes is the recipients of each message that a server has kept.
func envelopes(server *smtptest.Server) (all []string) {
	for _, m := range server.Messages() {
		all = append(all, strings.Join(m.To, " "))
	}
	return all
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func inOrder(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// inFakeTime runs a parallel test that needs no network under a fake clock. That starts in 2000, before any id can be made.
func inFakeTime(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(t)
	})
}

// onFakeClock is inFakeTime with a rig, whose relays it puts in memory.
func onFakeClock(t *testing.T, p plan, test func(t *testing.T, r *rig)) {
	inFakeTime(t, func(t *testing.T) { test(t, newRig(t, inMemory(p))) })
}

func inMemory(p plan) plan {
	if p.relays = slices.Clone(p.relays); p.relays == nil {
		p.relays = []relayPlan{{}}
	}
	for i := range p.relays {
		p.relays[i].InMemory = true
	}
	return p
}

func (r *rig) sendExpiring(in time.Duration) queue.ID {
	draft := r.draft(mail.Email{Subject: "code"})
	draft.ExpiresIn = in
	return r.enqueue(draft)[0]
}

// offline is a rig with no relay.
func offline(t *testing.T, p plan) *rig {
	p.relays = []relayPlan{}
	return newRig(t, p)
}

// laneOf has one sender, which reports whatever try makes of each job.
func laneOf(lane queue.Lane, try func(*queue.Job) queue.Outcome) []queue.Outlet {
	return []queue.Outlet{{Lane: lane, Senders: 1, Send: func(_ context.Context, feed *queue.Feed) {
		for job := feed.Next(); job != nil; job = feed.Next() {
			feed.Report(job, try(job))
		}
	}}}
}
