// Package courier sends the queue's mail: a job becomes an SMTP transaction, and its replies an outcome.
package courier

import (
	"context"
	"errors"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/budget"
	"mailq/internal/feedback"
	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

const (
	// largeMailBudget bounds the bytes of the large messages that one relay's couriers hold at once. Each relay has
	// one for high mail and one for the rest, or mail that hangs would keep it from the others.
	largeMailBudget = 32 << 20
	// hangsAfter is how long a relay may think before other mail stops waiting for it.
	hangsAfter = 2 * time.Second
)

// Limits say how much a relay is sent at once.
type Limits struct {
	Workers       int
	Connections   int // the operator's or the provider's limit, if any
	MaxRecipients int // in one transaction
}

// senders is how many couriers take any mail. Unless the limit is one connection, one more is kept for high mail.
func (l Limits) senders() int {
	if l.Connections == 0 {
		return l.Workers
	}
	return max(min(l.Workers, l.Connections-1), 1)
}

// hasRelief reports whether there is room for yet another, for the apps whose mail does not hang while others' does.
func (l Limits) hasRelief() bool { return l.Connections == 0 || l.Connections >= l.Workers+2 }

// MostConnections is the pool that the couriers need.
func (l Limits) MostConnections() int {
	switch {
	case l.Connections == 1:
		return 1
	case l.hasRelief():
		return l.senders() + 2
	default:
		return l.senders() + 1
	}
}

// Outlet has a courier for each connection that the relay may have.
func Outlet(r *relay.Relay, composer *mail.Composer, stamper *feedback.Stamper, limits Limits) queue.Outlet {
	memory := budget.Limits{Total: largeMailBudget, Share: largeMailBudget}
	high, other := budget.New(memory), budget.New(memory)
	o := queue.Outlet{
		Lane: queue.Mail, Name: r.Name, Senders: limits.senders(), MaxRecipients: limits.MaxRecipients,
		Reserve: limits.Connections != 1, Relief: limits.hasRelief(),
		Dial:  func(ctx context.Context) *breaker.Fault { return r.Fault(r.Probe(ctx)) },
		Close: r.Close,
		Send: func(ctx context.Context, feed *queue.Feed) {
			c := &courier{relay: r, composer: composer, stamper: stamper, maxRecipients: limits.MaxRecipients, feed: feed}
			c.budgets = [...]*budget.Budget{queue.High: high, queue.Normal: other, queue.Low: other}
			for job := feed.Next(); job != nil; job = c.nextJob() {
				c.deliver(ctx, job)
			}
		},
	}
	if o.Senders == limits.Workers { // the reserve is then one connection more than was asked for
		o.ReserveAfter = hangsAfter
	}
	return o
}

type courier struct {
	relay         *relay.Relay
	composer      *mail.Composer
	stamper       *feedback.Stamper
	maxRecipients int
	budgets       [queue.Low + 1]*budget.Budget
	feed          *queue.Feed

	loner *queue.Job // taken as a follower, but it travels alone
	slow  bool       // its last dot hung, so the next gets no follower
}

func (c *courier) nextJob() (job *queue.Job) {
	if job, c.loner = c.loner, nil; job == nil {
		job = c.feed.Next()
	}
	return job
}

// deliver sends a job, and all that follow it without a gap.
func (c *courier) deliver(ctx context.Context, job *queue.Job) {
	release, err := c.budgets[job.Priority].Reserve(ctx, int64(job.Size))
	if err != nil {
		c.feed.Release(job)
		return
	}
	defer release()
	for redial := false; job != nil; redial = true {
		session, err := c.relay.Session(ctx, redial)
		if failure, ok := errors.AsType[*relay.Failure](err); ok && failure.Blame == breaker.Down {
			c.feed.Report(job, queue.Outcome{Fault: c.relay.Fault(failure)})
			return
		} else if err != nil {
			c.feed.Release(job)
			return
		}
		job = c.stream(session, job)
	}
}

// stream keeps one session busy. If the session proves stale, it returns the job that needs a new one.
func (c *courier) stream(session *relay.Session, first *queue.Job) (stranded *queue.Job) {
	defer session.Release()
	defer c.feed.Flush()         // before another courier can send a dot on this connection
	if !c.feed.MayStart(first) { // dialling takes time
		c.feed.Release(first)
		return nil
	}
	var next *parcel
	for current := c.pack(session, first); current != nil; current, next = next, nil {
		if session.Begin(current.Transaction) {
			next = c.follower(session, current.job)
			if !session.Send(current.Transaction, next.transaction()) {
				c.release(current, next)
				return nil
			}
			if c.slow = session.Hangs(hangsAfter); c.slow {
				c.giveBack(next)
				next = nil
			}
			session.Finish(current.Transaction)
		}
		current.recycle()
		if current.Stale() {
			c.release(next)
			return current.job
		}
		c.report(current)
		if session.Lost() {
			c.release(next)
			break
		}
	}
	return nil
}

func (c *courier) report(p *parcel) {
	outcome := queue.Outcome{Began: p.Began, Reply: p.Reply, RelayID: c.stamper.RelayID(p.Reply), Faults: make([]*breaker.Fault, len(p.Failures))}
	for i, failure := range p.Failures {
		outcome.Faults[i] = c.relay.Fault(failure)
	}
	c.feed.Report(p.job, outcome)
}

func (c *courier) release(parcels ...*parcel) {
	for _, p := range parcels {
		if p != nil {
			c.feed.Release(p.job)
		}
	}
}

// giveBack lets other couriers have what would have come next.
func (c *courier) giveBack(next *parcel) {
	if c.release(next); c.loner != nil {
		c.feed.Release(c.loner)
		c.loner = nil
	}
}

// follower is the parcel whose envelope can leave with job's dot. It never waits for one.
func (c *courier) follower(session *relay.Session, job *queue.Job) *parcel {
	if c.slow || travelsAlone(job) || !session.CanOverlap() {
		return nil
	}
	next := c.feed.Ready()
	if next == nil {
		return nil
	}
	if travelsAlone(next) {
		c.loner = next
		return nil
	}
	return c.pack(session, next)
}

// travelsAlone is true of a large job, which needs its share of the budget, and of one that may be what kills
// connections or the process, which must not leave its neighbour in doubt.
func travelsAlone(job *queue.Job) bool {
	return job.Size > budget.Small || job.Suspect() || job.Crashes > 0
}
