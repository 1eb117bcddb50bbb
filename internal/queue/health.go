package queue

import (
	"cmp"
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

// A RelayPause is a pause, and the relay that it is at.
type RelayPause struct {
	Relay string
	breaker.Pause
}

// PausesHolding returns what keeps a message from going at each of its relays, or nothing if one would take it.
func (q *EmailQueue) PausesHolding(record Record) (pauses []RelayPause) {
	r, lane := record.Record, q.dispatcherOf(record.track())
	if lane == nil || r.Status.Final() {
		return nil
	}
	job := &Job{JobRow: &store.JobRow{
		Track: store.Track{Owner: r.Owner, Route: r.Domain, Priority: r.Priority}, Domain: r.Domain, Bulk: r.Bulk,
		Recipients: r.Recipients, Status: r.Status, History: r.History,
	}}
	job.Group = lane.groupOf(job)
	free, held := lane.outletsFor(job.Track)
	if free != nil {
		return nil
	}
	for _, c := range held {
		c.hold.NextProbe = cmp.Or(c.hold.NextProbe, c.outlet.breaker.NextDial())
		pauses = append(pauses, RelayPause{c.outlet.Name, c.hold.Pause})
	}
	return pauses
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
