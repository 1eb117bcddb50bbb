package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"mailq/internal/store"
)

// Space is how full the disk is, or the database's size limit, in figures and in words.
type Space struct{ store.Space }

// Space needs no database.
func (q *EmailQueue) Space() Space { return Space{q.store.Space()} }

// Accepting reports whether ordinary mail has room.
func (s Space) Accepting() bool { return !s.Refuses(store.OrdinaryMail) }

// Figures says how much is used.
func (s Space) Figures() string {
	of := "the disk's %s for mail"
	if s.IsLimit {
		of = "the %s that MAILQ_DATABASE_LIMIT allows"
	}
	return fmt.Sprintf("%d%% of "+of+" is used, and %s is left.", s.Percent(), humanize.Bytes(uint64(s.Size)), humanize.Bytes(uint64(s.Size-s.Used())))
}

// Effect says what is refused.
func (s Space) Effect() string {
	switch {
	case s.Refuses(store.HighMail):
		return "All new mail is refused. What was accepted is still sent."
	case s.Refuses(store.OrdinaryMail):
		return "Only high-priority mail is accepted. What was accepted is still sent."
	case s.Refuses(store.BulkMail):
		return "Bulk jobs wait for room. Other mail is accepted."
	default:
		return "All mail is accepted."
	}
}

// Advice says what to do.
func (s Space) Advice() string {
	more := "Free or enlarge the disk"
	if s.IsLimit {
		more = "Raise MAILQ_DATABASE_LIMIT"
	}
	return more + ", delete dead letters, cancel mail that waits, or shorten MAILQ_KEEP_HISTORY. The bodies of sent mail are deleted as room is needed."
}

// rungOf goes by a request's least urgent draft.
func (q *EmailQueue) rungOf(r Request) store.Rung {
	switch {
	case r.Background && len(r.Drafts) > 0 && r.Drafts[0].ScheduledAt.After(q.Now()):
		return store.EarlyBulkMail
	case r.Background:
		return store.BulkMail
	case leastUrgent(r.Drafts) != High:
		return store.OrdinaryMail
	case len(r.Drafts) > 0 && r.Drafts[0].Lane == Mail:
		return store.HighMail
	default:
		return store.Reserved // in other lanes, only mailq's own alerts are High
	}
}

func leastUrgent(drafts []Draft) (priority int) {
	for i := range drafts {
		priority = max(priority, drafts[i].Priority)
	}
	return priority
}

// tendSpace keeps Space current: after this node's commits, and now and then where other nodes commit too.
func (q *EmailQueue) tendSpace(ctx context.Context) {
	var tick <-chan time.Time
	if q.store.Shared() {
		if q.Space().Size == 0 {
			return
		}
		tick = time.Tick(10 * time.Second)
	}
	var was Space
	for {
		began := time.Now()
		if !q.persist(ctx, "measure the database", func() error { return q.store.TendSpace(ctx) }) {
			return
		}
		if now := q.Space(); now.Filling() != was.Filling() || now.Effect() != was.Effect() {
			q.log.Warn("space for mail", "percent_used", now.Percent(), "effect", now.Effect())
			was = now
		}
		select {
		case <-time.After(min(100*time.Since(began), 10*time.Second)): // so that a busy node hardly pays for it
		case <-q.store.Outdated():
		case <-ctx.Done():
			return
		}
		var retry <-chan time.Time
		if !was.Accepting() { // refusals commit nothing, and the search for bodies to free may have been put off
			retry = time.After(5 * time.Second)
		}
		select {
		case <-q.store.Committed():
		case <-tick:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}
