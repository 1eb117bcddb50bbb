package bulk

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/sheet"
	"mailq/internal/store"
)

// A run is this node's turn at a job.
type run struct {
	*Jobs
	claim           *store.BulkClaim
	reading         atomic.Bool // the file, as opposed to waiting for a batch to be committed
	endAlone        func()      // lets uploads be read again
	began, turnEnds time.Time
}

// runClaimed returns an error if the job is still to be done, by this node or another.
func (j *Jobs) runClaimed(ctx context.Context, claim *store.BulkClaim) error {
	running, stop := context.WithCancelCause(ctx)
	j.leases.Keep(claim, time.Now(), func() { stop(store.ErrBulkLost) })
	j.log.Info("bulk job running", "id", claim.ID, "after_row", claim.LastRow)

	err := (&run{Jobs: j, claim: claim, endAlone: func() {}, began: time.Now()}).work(running)
	if running.Err() != nil {
		err = context.Cause(running)
	}
	stop(nil)
	j.leases.Forget(claim)

	// The cause of a failure may quote the file, so it stays out of the log.
	if err == nil || input.IsError(err) {
		cause := ""
		if err != nil {
			cause = err.Error()
		}
		if err = j.store.EndBulk(ctx, claim, cause); err == nil {
			j.log.Info("bulk job ended", "id", claim.ID, "failed", cause != "")
			return nil
		}
	}
	if errors.Is(err, budget.ErrNoTempSpace) { // for a copy of its file
		err = cmp.Or(j.store.DelayBulk(claim, ForDisk), err)
	}
	if errors.Is(err, store.ErrBulkLost) {
		return nil
	}
	if err := j.store.ReleaseBulk(claim); errors.Is(err, store.ErrBulkLost) {
		return nil
	} else if err != nil {
		j.unreleased.Store(claim.ID, nil)
	}
	return err
}

func (j *Jobs) renew(claims []*store.BulkClaim) (map[*store.BulkClaim]bool, error) {
	held := map[*store.BulkClaim]bool{}
	for _, claim := range claims {
		err := j.store.RenewBulk(claim)
		held[claim] = err == nil
		if err != nil && !errors.Is(err, store.ErrBulkLost) {
			return nil, err
		}
	}
	return held, nil
}

func (r *run) work(ctx context.Context) error {
	defer func() { r.endAlone() }()
	if err := r.begin(ctx); err != nil {
		return err
	}
	if r.claim.Rows == 0 {
		// Reading to the end first also means that a file over the limit sends nothing.
		rows := 0
		if err := r.eachRow(ctx, func(*merge, sheet.Row) error { rows++; return nil }); err != nil {
			return err
		}
		if err := r.store.CountBulk(r.claim, rows); err != nil {
			return err
		}
	}
	// The next batch is made while the last one commits.
	batches := make(chan *batch, 1)
	both, ctx := errgroup.WithContext(ctx)
	r.reading.Store(true)
	both.Go(func() error {
		defer close(batches)
		defer r.reading.Store(false)
		return r.makeBatches(ctx, batches)
	})
	both.Go(func() error {
		for b := range batches {
			if err := r.commit(ctx, b); err != nil {
				return err
			}
			if err := r.endTurnIfDue(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return both.Wait()
}

func (r *run) eachRow(ctx context.Context, visit func(*merge, sheet.Row) error) error {
	file, err := r.stored(ctx, apps.Sender(r.claim.Owner), r.claim.ID, r.claim.CreatedAt)
	if err != nil {
		return err
	}
	return r.walk(ctx, file, visit)
}
