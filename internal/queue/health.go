package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// Health is the state of the mail lane.
type Health struct {
	Pending       int // due, being sent, or backing off
	Scheduled     int
	Sent          int // as far back as history is kept
	Dead          int
	Limit         int // on Pending and Scheduled together
	OldestPending time.Duration
	Paused        bool
	Restored      bool // paused because the database is a backup
	Relays        []RelayHealth
	Space         Space
}

// RelayHealth is a relay as this node sees it.
type RelayHealth struct {
	Name string
	breaker.Status
}

// RelaysUp counts the relays that have been reached, and are taking mail.
func (h Health) RelaysUp() (up int) {
	for _, r := range h.Relays {
		if r.Up() {
			up++
		}
	}
	return up
}

// Health fails if the database is out.
func (q *EmailQueue) Health(ctx context.Context) (Health, error) {
	backlog, err := q.store.Backlog(ctx, Mail)
	h := Health{
		Pending: max(backlog.Unsent-backlog.Scheduled, 0), Scheduled: backlog.Scheduled, Sent: backlog.Sent, Dead: backlog.Failed,
		Limit: q.config.Limit, Paused: backlog.Pause != store.Running, Restored: backlog.Pause == store.Restored, Relays: q.Relays(),
		Space: q.Space(),
	}
	if !backlog.OldestDue.IsZero() {
		h.OldestPending = q.Now().Sub(backlog.OldestDue)
	}
	return h, err
}

// Relays is in order of preference, and needs no database.
func (q *EmailQueue) Relays() []RelayHealth {
	var all []RelayHealth
	for o := range q.outlets {
		if o.Lane == Mail {
			all = append(all, RelayHealth{o.Name, o.breaker.Status(time.Now())})
		}
	}
	return all
}

// Ping fails if the database is out.
func (q *EmailQueue) Ping(ctx context.Context) error {
	_, err := q.Totals(ctx, Mail)
	return err
}

// Lanes lists the lanes that have an outlet, in the order of their names.
func (q *EmailQueue) Lanes() []Lane { return slices.Sorted(maps.Keys(q.lanes)) }
