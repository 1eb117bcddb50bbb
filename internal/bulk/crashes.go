package bulk

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"mailq/internal/input"
)

// A job that was running at so many crashes in a row, and made no progress, is tried alone, and then fails.
const aloneAfter, failAfter = 3, 5

// recoveryTime is how long the process runs before it tries a job alone. Mail flows meanwhile, and if something else
// keeps crashing the process, it does so before the job can be blamed. It is random, since that cause may be periodic.
func recoveryTime() time.Duration { return 30*time.Second + rand.N(time.Minute) }

// begin counts the run as a crash before its work starts, since a crash could not record itself. Progress resets the count.
func (r *run) begin(ctx context.Context) error {
	if _, ok := r.unreleased.Load(r.claim.ID); ok {
		r.claim.Crashes = max(r.claim.Crashes-1, 0) // the last run was no crash, but could not say so
	}
	switch crashes := r.claim.Crashes; {
	case crashes >= failAfter:
		return input.Invalidf("mailq crashed %d times in a row while it read the file past row %d, also with this job alone: "+
			"save the remaining rows as CSV UTF-8 and upload them, or give mailq more memory", crashes, r.claim.LastRow)
	case crashes >= aloneAfter:
		r.log.Warn("a bulk job was running at several crashes; trying it alone", "id", r.claim.ID, "crashes", crashes, "in", r.recovery.String())
		if err := r.runAlone(ctx); err != nil {
			return err
		}
	}
	r.unreleased.Delete(r.claim.ID)
	return r.store.BeginBulk(r.claim)
}

// runAlone keeps uploads from being read until endAlone.
func (r *run) runAlone(ctx context.Context) error {
	if err := r.store.DelayBulk(r.claim, ForRecovery); err != nil {
		return err
	}
	if err := sleep(ctx, r.recovery); err != nil {
		return err
	}
	if err := r.readers.Acquire(ctx, maxReaders); err != nil {
		return err
	}
	r.endAlone = sync.OnceFunc(func() { r.readers.Release(maxReaders) })
	return nil
}
