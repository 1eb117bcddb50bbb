package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"mailq/internal/mail/relay"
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
}

// RelayHealth is a relay as this node sees it.
type RelayHealth struct {
	relay.Status
	Advice string // what to change, if anything would help
	Proven bool   // mail has got through since this node started
}

// RelaysUp counts the relays that are not waiting for a probe.
func (h Health) RelaysUp() (up int) {
	for _, r := range h.Relays {
		if r.State.Usable() {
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
		if o.Relay == nil {
			continue
		}
		health := RelayHealth{Status: o.Relay.Status(), Proven: o.Relay.DeliveredSince(time.Time{})}
		if health.Failure != nil {
			health.Advice = o.Relay.Advice(health.Failure)
		}
		all = append(all, health)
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

// Totals counts what a lane holds. It reads a few rows, however much that is.
func (q *EmailQueue) Totals(ctx context.Context, lane Lane) (store.Totals, error) {
	return q.store.Totals(ctx, lane)
}

// Activity returns how much mail finished in each of the last n periods, up to a day back. The current one is last.
func (q *EmailQueue) Activity(ctx context.Context, period time.Duration, n int) ([]Period, error) {
	return q.store.Activity(ctx, Mail, period, n)
}
