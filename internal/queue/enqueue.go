package queue

import (
	"context"
	"errors"
	"time"

	"mailq/internal/store"
)

// FullMode is what happens to new mail when the queue is at its limit.
type FullMode string

const (
	RejectWhenFull FullMode = "reject"
	WaitWhenFull   FullMode = "wait"
	DropOldest     FullMode = "drop-oldest"
	DropNewest     FullMode = "drop-newest"
)

const longestWaitForRoom = 30 * time.Second

// A Request is messages of one app that are accepted together or not at all.
type Request struct {
	Drafts     []Draft
	Once       *Once
	Note       []byte // goes into the receipt, so that a repeat gets the same answer
	Checkpoint store.Checkpoint
	// Background mail gets ErrFull while the queue is half full, and ErrDiskFull before any other mail does, so that
	// other mail always has room.
	Background bool
}

// Enqueue returns once the messages are on disk. A repeat of a request with Once gets the first one's receipt.
func (q *EmailQueue) Enqueue(ctx context.Context, r Request) (Receipt, error) {
	a := store.Acceptance{Drafts: r.Drafts, Once: r.Once, Note: r.Note, Checkpoint: r.Checkpoint, Rung: q.rungOf(r)}
	a.Limits = q.limitsOf(r)
	receipt, err := q.accept(ctx, a)
	if !errors.Is(err, ErrFull) || r.Background {
		return receipt, err
	}
	switch fits := len(a.Drafts) <= a.Limit; {
	case q.config.WhenFull == DropNewest && q.mayDrop(ctx, store.BulkMail, a.Drafts):
		a.Limit, a.Claimed = 0, true
		return q.accept(ctx, a)
	case q.config.WhenFull == DropOldest && fits && q.mayDrop(ctx, a.Rung-1, a.Drafts):
		if receipt, err = q.acceptAfter(ctx, &a, func() bool { return q.dropOldest(ctx, &a) }); !errors.Is(err, ErrFull) {
			return receipt, err
		}
		fallthrough
	case q.config.WhenFull == DropOldest:
		a.Shares = q.config.Limit
		return q.accept(ctx, a)
	case q.config.WhenFull == WaitWhenFull && fits:
		patience, cancel := context.WithTimeout(ctx, longestWaitForRoom)
		defer cancel()
		return q.acceptAfter(ctx, &a, func() bool { return q.waitForRoom(patience) })
	default:
		return receipt, err
	}
}

func (q *EmailQueue) limitsOf(r Request) (limits store.Limits) {
	if len(r.Drafts) == 0 || r.Drafts[0].Lane != Mail {
		return limits
	}
	limits = store.Limits{Limit: q.config.Limit, Shares: q.config.Limit, DailyLimit: q.Policy(r.Drafts[0].Owner).DailyLimit}
	switch {
	case r.Background:
		// Shares let an app pass the limit, at other mail's cost. A bulk job needs little room, so its share is small.
		limits.Limit, limits.Shares = q.BackgroundLimit(), max(q.BackgroundLimit()/4, 1)
		limits.DailyLimit -= limits.DailyLimit / 10 // or a newsletter would block its app's login codes until midnight
		if r.Drafts[0].ScheduledAt.After(q.Now()) {
			// Scheduled mail keeps its place for days, so it leaves half of the room to the jobs that are due.
			limits.Limit = max(limits.Limit/2, 1)
		}
	case q.config.WhenFull == DropOldest:
		limits.Shares = 0 // dropping comes first; Enqueue falls back on shares if nothing can be dropped
	}
	return limits
}

// Receipt returns the answer that a request got before, or ErrNotFound.
func (q *EmailQueue) Receipt(ctx context.Context, once *Once) (Receipt, error) {
	return q.store.Receipt(ctx, once)
}

// BackgroundLimit is the most unsent mail that a Background request may leave in the queue.
func (q *EmailQueue) BackgroundLimit() int { return max(q.config.Limit/2, 1) }

func (q *EmailQueue) accept(ctx context.Context, a store.Acceptance) (Receipt, error) {
	if q.config.Hook != nil && !a.Claimed {
		a.IfScheduled = func(job *store.JobRow) []Draft {
			return q.followUps(Event{Job: &Job{JobRow: job}, At: job.ID.Time(), Status: Scheduled})
		}
	}
	receipt, jobs, err := q.store.Accept(a)
	if err != nil {
		return Receipt{}, err
	}
	q.metrics.countAccepted(jobs)
	q.noteAccepted(jobs)
	if a.Claimed {
		q.drop(ctx, jobs)
	} else {
		q.expect(jobs)
	}
	return receipt, nil
}

// acceptAfter calls makeRoom and tries the accept again, until it fits or makeRoom gives up.
func (q *EmailQueue) acceptAfter(ctx context.Context, a *store.Acceptance, makeRoom func() bool) (Receipt, error) {
	for makeRoom() {
		if receipt, err := q.accept(ctx, *a); !errors.Is(err, ErrFull) {
			q.roomMade.raise() // there may be more, for the next in line
			return receipt, err
		}
	}
	return Receipt{}, ErrFull
}

func (q *EmailQueue) waitForRoom(ctx context.Context) bool {
	select {
	case <-q.roomMade:
	case <-time.After(time.Second): // another node may have made some
	case <-ctx.Done():
		return false
	case <-q.stopping:
		return false
	}
	return true
}

// mayDrop reports whether the disk has room for drafts at a rung. Callers pass a lower rung than the drafts' own:
// dropped mail is kept as dead letters, so dropping has to stop before it fills the disk for other mail.
func (q *EmailQueue) mayDrop(ctx context.Context, rung store.Rung, drafts []Draft) bool {
	return q.store.RoomFor(ctx, rung, drafts) == nil
}

// dropOldest makes room for a, and reports whether it could.
func (q *EmailQueue) dropOldest(ctx context.Context, a *store.Acceptance) bool {
	totals, err := q.store.Totals(ctx, Mail)
	if err != nil {
		return false
	}
	// Retried dead letters can take the queue past its limit. Even then, one message pushes out only one.
	a.Limit = max(a.Limit, totals.Unsent)
	excess := totals.Unsent + len(a.Drafts) - a.Limit
	if excess <= 0 {
		return true
	}
	victims, err := q.store.ClaimOldest(a.Drafts[0].Owner, leastUrgent(a.Drafts), excess)
	if err != nil || len(victims) == 0 {
		return false
	}
	q.drop(ctx, victims)
	return true
}

func (q *EmailQueue) drop(ctx context.Context, claimed []*store.JobRow) {
	// The caller's leaving must not leave these jobs claimed for ever.
	q.failAll(context.WithoutCancel(ctx), claimed, verdict{action: fail, reason: Dropped, cause: "The queue was full"})
}
