package queue

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// An Outlet is one place where a lane's jobs can go, with sender goroutines and a breaker of its own.
type Outlet struct {
	Lane    Lane
	Name    string
	Senders int
	// Send is a sender's loop. It takes jobs from the feed and reports on each, until the feed ends.
	// ctx ends when a shutdown can wait no longer.
	Send func(ctx context.Context, feed *Feed)

	// Reserve adds a sender for high jobs alone. It starts once the others have taken no job for ReserveAfter.
	Reserve      bool
	ReserveAfter time.Duration
	// Relief adds one for other apps' jobs, while some apps' have held all the senders for ReserveAfter.
	Relief bool

	Domains       []string      // the only sender domains that it serves, if any
	PerRecipient  time.Duration // its rate limit, if any
	MaxRecipients int           // in one send, for the rate limit to count

	// Dial, if set, tries to connect without sending: at the start, and as the probe after a breaker.Down.
	Dial func(context.Context) *breaker.Fault
	// Close, if set, is called when the senders have ended.
	Close func()
}

// outlet is an Outlet at work.
type outlet struct {
	Outlet
	dispatcher *dispatcher
	breaker    *breaker.Breaker
	// A channel for each priority, so that urgent mail passes what was claimed before it.
	jobs       [Low + 1]chan *Job
	held       atomic.Int64 // jobs in the channels and with senders
	taken      atomic.Int64 // by ordinary senders, so far
	rateAllows time.Time    // when its rate next lets a job go, by this node's clock; only the dispatcher uses it

	// Until taken reaches mixedUntil, the high and normal channels may hold the jobs of different apps.
	mixedUntil   atomic.Int64
	highWentLast atomic.Bool

	hang atomic.Pointer[hang] // nil while the senders move

	// Only the dispatcher uses these.
	rotas     [2]rota         // for high and normal jobs, and for low ones
	lastPut   [Low + 1]string // the app of each channel's latest job
	takenSeen int64           // the value of taken when untilStuck last looked
	takenAt   time.Time       // when untilStuck first saw that value

	wakeReserve, wakeRelief, wakeHangWatch, wakeReviews, wakeDialer signal
}

func (d *dispatcher) add(config Outlet) {
	o := &outlet{
		Outlet: config, dispatcher: d, breaker: breaker.New(config.Name, d.queue.config.RetryMax),
		wakeReserve: newSignal(), wakeRelief: newSignal(), wakeHangWatch: newSignal(), wakeReviews: newSignal(), wakeDialer: newSignal(),
	}
	if o.Dial == nil {
		o.breaker.Dialed(time.Now(), nil)
	}
	depth := jobsAhead * o.Senders
	if o.PerRecipient > 0 {
		// Jobs that pile up here would leave in a burst, so a rate allows only a tenth of a second's worth.
		depth = min(depth, max(int(100*time.Millisecond/o.PerRecipient), 1))
	}
	for priority := range o.jobs {
		o.jobs[priority] = make(chan *Job, depth)
	}
	d.outlets = append(d.outlets, o)
}

// run returns when the queue is stopping and the senders have ended.
func (o *outlet) run(ctx, sending context.Context) {
	var running sync.WaitGroup
	running.Go(func() { o.watchBreaker(ctx, sending) })
	if o.Dial != nil {
		o.dial(ctx, sending)
		running.Go(func() { o.redial(ctx, sending) })
	}
	var feeds []*Feed
	for range o.Senders {
		feeds = append(feeds, &Feed{ctx: sending, outlet: o})
	}
	if o.Reserve {
		feeds = append(feeds, &Feed{ctx: sending, outlet: o, reserve: &reserve{stuckAt: -1}})
	}
	for _, feed := range feeds {
		running.Go(feed.run)
	}
	if o.Relief {
		running.Go((&Feed{ctx: sending, outlet: o, isRelief: true}).run)
		running.Go(func() { o.watchForHangs(ctx, sending, feeds) })
	}
	running.Wait()
	if o.Close != nil {
		o.Close()
	}
}

func (o *outlet) serves(domain string) bool {
	return len(o.Domains) == 0 || slices.Contains(o.Domains, domain)
}

// hold is nil unless a pause holds a job here.
func (o *outlet) hold(job *Job) *breaker.Hold {
	if o.breaker.Calm() {
		return nil
	}
	return o.breaker.Hold(o.dispatcher.groupOf(job), job.Priority == Low)
}

// doubts scores a held job as a candidate for the probe, by the recipient that is likeliest to get through. Lower is
// better.
func (o *outlet) doubts(claimed *store.JobRow) int {
	least, stream := math.MaxInt32, claimed.Stream().Group()
	for _, r := range (&Job{JobRow: claimed}).history().waiting() {
		least = min(least, o.breaker.Doubts(stream.To(r.Address)))
	}
	return least
}

// welcomes reports whether a claimed job may still be sent here. It may not if, since the claim, a pause has come to
// hold it or it has come to belong in another group's track.
func (o *outlet) welcomes(job *Job) bool {
	return job.isProbe || o.breaker.Calm() || o.hold(job) == nil && o.dispatcher.groupOf(job).Level() == job.Group.Level()
}

func (o *outlet) rate() store.Rate {
	most := max(o.MaxRecipients, 1)
	return store.Rate{Name: o.Name, PerRecipient: o.PerRecipient, MaxRecipients: most, Recipients: func(claimed *store.JobRow) int {
		return min(len((&Job{JobRow: claimed}).Pending()), most)
	}}
}
