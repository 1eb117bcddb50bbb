package bulk

import (
	"context"
	"time"
)

// briefWait is too short to report. A job that keeps pace with the senders has one before each batch.
const briefWait = 50 * time.Millisecond

// A waiter passes the time between tries to commit one batch.
type waiter struct {
	*run
	batch    *batch
	pause    time.Duration
	reported Wait
	rested   bool
}

// wait returns store.ErrBulkLost if the job has let another one pass, or was canceled.
func (w *waiter) wait(ctx context.Context, reason Wait) error {
	if w.pause = min(max(2*w.pause, 2*time.Millisecond), time.Second); w.pause > briefWait {
		if err := w.report(ctx, reason); err != nil {
			return err
		}
	}
	return sleep(ctx, w.pause)
}

func (w *waiter) report(ctx context.Context, reason Wait) error {
	// A job that only waits is not to blame for a crash, but one that still reads ahead may be.
	if !w.rested && !w.reading.Load() {
		if err := w.store.RestBulk(w.claim); err != nil {
			return err
		}
		w.rested = true
		w.endAlone()
	}
	if w.reported != reason {
		if err := w.store.DelayBulk(w.claim, reason); err != nil {
			return err
		}
		w.reported = reason
	}
	if at := w.batch.scheduledAt(); at.After(w.queue.Now()) {
		if err := w.store.YieldBulk(ctx, w.claim, at); err != nil {
			return err
		}
	}
	// A job that waits commits nothing, so it must ask whether it was canceled.
	if err := w.store.CheckBulk(ctx, w.claim); err != nil {
		return err
	}
	return w.endTurnIfDue(ctx)
}

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
