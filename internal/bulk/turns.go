package bulk

import (
	"context"
	"sync"
	"time"
)

// maxRuns bounds the jobs that a node runs at once, and so their memory. No two are of one app.
const maxRuns = 4

// shortestTurn is how long a job runs, at least, before it makes way for one that has found no free place.
const shortestTurn = 2 * time.Second

// Run does one job of each app at a time, until ctx ends.
func (j *Jobs) Run(ctx context.Context) {
	removeOldScratch()
	defer time.AfterFunc(scratchAge, removeOldScratch).Stop() // for the folders that are too young now
	var runs sync.WaitGroup
	defer runs.Wait()
	runs.Go(func() { j.leases.Run(ctx) })
	for ctx.Err() == nil {
		var again <-chan time.Time
		switch started, err := j.startNext(ctx, &runs); {
		case started:
			continue
		case err != nil:
			j.logTrouble(ctx, err)
			again = time.After(restAfterTrouble)
		case j.store.Shared():
			again = time.After(time.Second) // other nodes add jobs, or die holding one
		}
		select {
		case <-j.wake:
		case <-again:
		case <-ctx.Done():
		}
	}
}

const restAfterTrouble = 5 * time.Second

func (j *Jobs) logTrouble(ctx context.Context, err error) {
	if ctx.Err() == nil {
		j.log.Error("cannot run bulk jobs; trying until it works", "error", err)
	}
}

func (j *Jobs) startNext(ctx context.Context, runs *sync.WaitGroup) (started bool, err error) {
	busy := j.runningApps()
	if len(busy) == maxRuns {
		return false, nil
	}
	claim, err := j.store.ClaimBulk(ctx, busy...)
	if claim == nil {
		return false, err
	}
	j.running.Store(claim.Owner, nil)
	runs.Go(func() {
		if err := j.runClaimed(ctx, claim); err != nil {
			j.logTrouble(ctx, err)
			_ = sleep(ctx, restAfterTrouble)
		}
		j.running.Delete(claim.Owner)
		j.wakeUp()
	})
	return true, nil
}

func (j *Jobs) runningApps() (names []string) {
	for name := range j.running.Range {
		names = append(names, name.(string))
	}
	return names
}

func (j *Jobs) wakeUp() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// endTurnIfDue returns store.ErrBulkLost if the run's turn is over. Each turn must first read the file up to the job's
// position, so it lasts several times as long as that took.
func (r *run) endTurnIfDue(ctx context.Context) error {
	if r.turnEnds.IsZero() {
		r.turnEnds = time.Now().Add(max(r.shortestTurn, 4*time.Since(r.began)))
	}
	busy := r.runningApps()
	if len(busy) < maxRuns || time.Now().Before(r.turnEnds) {
		return nil
	}
	r.turnEnds = time.Now().Add(r.shortestTurn / 4)
	return r.store.PassBulk(ctx, r.claim, busy...)
}
