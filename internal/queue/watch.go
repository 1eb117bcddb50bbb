package queue

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"mailq/internal/store"
)

// LocalState is what this node knows of a lane without the database. It tells a watcher when to ask it.
type LocalState struct {
	Accepted  int64     // requests, since this node started
	LastDeath time.Time // when this node last made a dead letter, or else started
	Busy      bool      // a job is due, or with a sender
}

type localState struct {
	accepted  atomic.Int64
	lastDeath atomic.Pointer[time.Time]
}

// LocalState is empty for a lane that has no outlet.
func (q *EmailQueue) LocalState(lane Lane) LocalState {
	d := q.lanes[lane]
	if d == nil {
		return LocalState{}
	}
	s := LocalState{Accepted: d.local.accepted.Load(), LastDeath: *d.local.lastDeath.Load()}
	s.Busy = d.tracks.anyDue(q.Now())
	for _, o := range d.outlets {
		s.Busy = s.Busy || o.held.Load() > 0
	}
	return s
}

func (q *EmailQueue) noteAccepted(jobs []*store.JobRow) {
	if len(jobs) > 0 && q.lanes[jobs[0].Lane] != nil {
		q.lanes[jobs[0].Lane].local.accepted.Add(1)
	}
}

func (q *EmailQueue) noteDeath(lane Lane) {
	if d := q.lanes[lane]; d != nil {
		d.local.lastDeath.Store(new(q.Now()))
	}
}

// LastSetbacks tells, for each app, when this node last recorded a bounce or a complaint, or met a paused bulk job.
func (q *EmailQueue) LastSetbacks() map[string]time.Time {
	last := map[string]time.Time{}
	for app, at := range q.setbacks.Range {
		last[app.(string)] = at.(time.Time)
	}
	return last
}

func (q *EmailQueue) noteSetback(app string) { q.setbacks.Store(app, q.Now()) }

// Stalled reports whether mail has awaited its turn for some whole minutes in which no relay took any. A long line
// that moves is no stall, nor is mail that backs off, or that a pause or its app's rate holds.
func (q *EmailQueue) Stalled(ctx context.Context, span time.Duration) (bool, error) {
	poll, err := q.store.Poll(ctx)
	overdue := false
	for _, head := range poll.Heads {
		if head.BulkPaused || q.holdsApp(head.Track) || q.spacingOf(head.Track) > 0 {
			continue
		}
		overdue = overdue || head.Lane == Mail && q.Now().Sub(head.DueAt) > span && q.lanes[Mail].hasOutletFor(head.Track)
	}
	if err != nil || !overdue {
		return false, err
	}
	relayed, err := q.store.RelayedSince(ctx, q.Now().Add(time.Minute-span))
	return err == nil && relayed == 0, err
}

// Mark reads a number that all nodes share, and that outlives a restart. It starts at 0.
func (q *EmailQueue) Mark(ctx context.Context, name string) (int64, error) {
	return q.store.Mark(ctx, name)
}

// MoveMark changes a mark and enqueues drafts in one commit. It does neither unless the mark is still at from.
func (q *EmailQueue) MoveMark(ctx context.Context, name string, from, to int64, drafts []Draft) error {
	_, err := q.Enqueue(ctx, Request{Drafts: drafts, Checkpoint: store.MoveMark(name, from, to)})
	if errors.Is(err, store.ErrMarkMoved) {
		return nil
	}
	return err
}
