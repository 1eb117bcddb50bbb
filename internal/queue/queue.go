// Package queue is mailq's heart. An EmailQueue commits what it accepts, hands due jobs to sender goroutines
// over channels, and turns each outcome into sent, a retry with backoff, or a dead letter.
//
// The channels are the queue's working end, and the store is its memory.
package queue

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"mailq/internal/lease"
	"mailq/internal/store"
)

// Config is an EmailQueue's policy, and where its jobs go.
type Config struct {
	// Outlets of one lane are in order of preference.
	Outlets []Outlet
	// Routed lanes have no outlets but those that OpenRoute gives them.
	Routed []Lane
	// Hook, if set, turns an outcome, or the accept of a scheduled job, into further jobs, which are committed with it.
	Hook func(Event) []Draft
	// Announce, if set, does the same for a new suppression.
	Announce store.Announce
	// TopicOf reads a mail's topic, if it has one, from its summary.
	TopicOf func(summary []byte) string

	RetryMin, RetryMax time.Duration
	MaxAttempts        int
	MaxAge             time.Duration
	Limit              int // on unsent mail
	WhenFull           FullMode
	Keep               Retention
	// Grace is how long sends in flight get to finish when Run is told to stop.
	Grace time.Duration
}

// An EmailQueue is safe for use by many goroutines. It accepts from New on, and sends during Run.
type EmailQueue struct {
	config   Config
	store    *store.Store
	log      *slog.Logger
	lanes    map[Lane]*dispatcher
	routes   ownRoutes
	leases   *lease.Keeper[*store.JobRow]
	metrics  *metrics
	builders *semaphore.Weighted // see Feed.Build

	overdue    dueTime // when a job may next be too old
	noticesDue dueTime // when early feedback is next to be tried
	policies   policies
	repoll     signal
	setbacks   sync.Map // see LastSetbacks
	roomMade   signal
	pause      atomic.Pointer[store.Pause] // a new one for each change, so that a poll notices even one to the same value
	startedAt  time.Time
	flushedAt  time.Time
	stopping   chan struct{}
}

// New makes a queue on an open store.
func New(db *store.Store, config Config, log *slog.Logger) *EmailQueue {
	q := &EmailQueue{
		config: config, store: db, log: log, lanes: map[Lane]*dispatcher{}, leases: lease.NewKeeper(db.Lease(), db.Renew),
		overdue: dueTime{changed: newSignal()}, repoll: newSignal(), roomMade: newSignal(), stopping: make(chan struct{}),
	}
	q.metrics, q.builders, q.startedAt = newMetrics(), semaphore.NewWeighted(allBuilders), time.Now()
	for _, o := range config.Outlets {
		q.addLane(o.Lane).add(o)
	}
	for _, lane := range config.Routed {
		q.addLane(lane)
	}
	q.pause.Store(new(store.Running))
	q.noticesDue.changed = newSignal()
	q.policies.held = map[string]int{}
	q.routes.open = map[routeName]*ownRoute{}
	q.OpenRoute(store.NoRelay, testModeOutlet())
	return q
}

func (q *EmailQueue) addLane(lane Lane) *dispatcher {
	if q.lanes[lane] == nil {
		q.lanes[lane] = newDispatcher(q)
		q.metrics.addLane(lane)
		q.noteDeath(lane) // an earlier run may have left some that nobody was told of
	}
	return q.lanes[lane]
}

// Run sends until ctx ends, and returns when the sends in flight have finished or their grace is over.
func (q *EmailQueue) Run(ctx context.Context) {
	sending, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	var background, senders, renewal sync.WaitGroup
	q.routes.begin(ctx, sending)
	background.Go(func() { q.poll(ctx) })
	background.Go(func() { q.expire(ctx, sending) })
	background.Go(func() { q.sweep(ctx) })
	background.Go(func() { q.followClock(ctx) })
	background.Go(func() { q.store.FollowSuppressions(ctx) })
	background.Go(func() {
		q.store.KeepSearchIndex(ctx, func(err error) { q.log.Error("cannot update the search index", "error", err) })
	})
	background.Go(func() { q.retryNotices(ctx) })
	renewal.Go(func() { q.leases.Run(sending) })
	for _, lane := range q.lanes {
		background.Go(func() { lane.dispatch(ctx) })
	}
	for o := range q.outlets {
		senders.Go(func() { o.run(ctx, sending) })
	}

	<-ctx.Done()
	close(q.stopping)
	defer time.AfterFunc(q.config.Grace, cutOff).Stop()
	background.Wait()
	for o := range q.outlets {
		o.recall(sending)
	}
	senders.Wait()
	q.routes.end()
	cutOff()
	renewal.Wait()
}

func (q *EmailQueue) outlets(yield func(*outlet) bool) {
	for _, lane := range q.lanes {
		for _, o := range lane.outlets {
			if !yield(o) {
				return
			}
		}
	}
}

// Now is the time that every node agrees on.
func (q *EmailQueue) Now() time.Time { return q.store.Now() }

// persist calls write until it works or ctx ends, and reports whether it worked.
func (q *EmailQueue) persist(ctx context.Context, what string, write func() error) bool {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := write()
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if wait == 50*time.Millisecond {
			q.log.Error("cannot "+what+"; trying until it works", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
}
