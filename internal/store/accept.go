package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
)

// A Checkpoint is a change that is committed together with others, or not at all: with an Acceptance, or in
// ChangeDirectory.
type Checkpoint func(*txn) error

// An Acceptance is drafts of one lane and app that are stored together or not at all.
type Acceptance struct {
	Drafts     []Draft
	Once       *Once
	Note       []byte // goes into the receipt
	Checkpoint Checkpoint
	Limits
	Rung    Rung
	Claimed bool // the caller takes the new jobs' leases
	// IfScheduled, if set, gives further messages to store with a scheduled one. It runs in the writer.
	IfScheduled func(*JobRow) []Draft
}

// accepting is an Acceptance on its way through the writer.
type accepting struct {
	Acceptance
	packed
	receipt Receipt
	jobs    []*JobRow
	refusal error // concerns this one alone, so it does not fail the commit
}

func (a *accepting) need() need {
	return need{rung: a.Rung, bytes: int64(a.bytes), files: int64(a.filed), messages: int64(len(a.Drafts))}
}

// Accept returns once the drafts are on disk. There are no jobs if the receipt is an earlier request's.
func (s *Store) Accept(acceptance Acceptance) (Receipt, []*JobRow, error) {
	a := &accepting{Acceptance: acceptance, packed: s.pack(acceptance.Drafts, s.files)}
	var err error
	refusal := s.withRoom(context.Background(), a.need(), func() error {
		err = s.commit(s.accepts, &write{accept: a, bytes: a.bytes})
		return cmp.Or(err, a.refusal)
	})
	s.files.done(a.files, err == nil && a.jobs == nil)
	if err != nil {
		return Receipt{}, nil, err
	}
	return a.receipt, a.jobs, refusal
}

func (tx *txn) accept(accepts []*accepting) error {
	raise(tx.store.meter.committed)
	if len(accepts) == 0 {
		return nil
	}
	lowest := slices.MinFunc(accepts, func(a, b *accepting) int { return cmp.Compare(a.Rung, b.Rung) }).Rung
	space, err := tx.store.gaugeFor(lowest, tx.query)
	if err != nil {
		return err
	}
	// Every node locks idempotency keys in the same order, so that two cannot deadlock.
	slices.SortStableFunc(accepts, func(a, b *accepting) int { return bytes.Compare(a.Once.hash(), b.Once.hash()) })
	limits, err := tx.newLimiter(accepts)
	if err != nil {
		return err
	}
	for _, a := range accepts {
		a.receipt, a.jobs, a.refusal = Receipt{Note: a.Note}, nil, nil
		if a.refusal, err = limits.checkSpace(a, &space); a.refusal == nil && err == nil {
			a.refusal, err = limits.check(a)
		}
		if err != nil {
			return err
		}
		if err := tx.acceptOne(a); err != nil {
			return err
		}
		if a.jobs != nil {
			space.take(a.need())
		}
	}
	return nil
}

func (tx *txn) acceptOne(a *accepting) (err error) {
	if a.refusal == nil {
		for range a.Drafts {
			a.receipt.IDs = append(a.receipt.IDs, tx.store.ids.next(tx.now))
		}
	}
	if a.Once != nil {
		if first, err := tx.useKey(a); err != nil || !first {
			return err
		}
	}
	if a.refusal != nil {
		return nil
	}
	for i, id := range a.receipt.IDs {
		a.jobs = append(a.jobs, tx.add(id, &a.Drafts[i], a.Claimed))
		if err := tx.addPayload(id, &a.Drafts[i], &a.packed, i); err != nil {
			return err
		}
		if a.IfScheduled != nil && !a.Drafts[i].ScheduledAt.IsZero() {
			then := a.IfScheduled(a.jobs[i])
			if a.jobs[i].FollowUps, err = tx.addFollowUps(then, new(tx.store.pack(then, nil))); err != nil {
				return err
			}
		}
	}
	if a.Checkpoint != nil {
		return a.Checkpoint(tx)
	}
	return nil
}
