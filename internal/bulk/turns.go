package bulk

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxRuns bounds the jobs that a node runs at once, and so their memory. Each is another app's.
const maxRuns = 4

// shortestTurn is how long a job runs, at least, before it makes way for one that has found no free place.
const shortestTurn = 2 * time.Second

// runningApps are those whose job this node is running.
type runningApps struct {
	mu   sync.Mutex
	apps map[string]bool
}

func (r *runningApps) add(app string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apps[app] = true
}

func (r *runningApps) remove(app string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.apps, app)
}

func (r *runningApps) list() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.apps))
}

// Run does one job of each app at a time, until ctx ends.
func (j *Jobs) Run(ctx context.Context) {
	removeOldScratch()
	defer time.AfterFunc(scratchAge, removeOldScratch).Stop() // for what is too young now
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
	busy := j.running.list()
	if len(busy) == maxRuns {
		return false, nil
	}
	claim, err := j.store.ClaimBulk(ctx, busy...)
	if claim == nil {
		return false, err
	}
	j.running.add(claim.Owner)
	runs.Go(func() {
		if err := j.runClaimed(ctx, claim); err != nil {
			j.logTrouble(ctx, err)
			_ = sleep(ctx, restAfterTrouble)
		}
		j.running.remove(claim.Owner)
		j.wakeUp()
	})
	return true, nil
}

func (j *Jobs) wakeUp() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// endTurnIfDue returns store.ErrBulkLost if the run's turn is over. A turn lasts several times as long as it took to find
// the job's place in its file, which the next one has to do again.
func (r *run) endTurnIfDue(ctx context.Context) error {
	if r.turnEnds.IsZero() {
		r.turnEnds = time.Now().Add(max(r.shortestTurn, 4*time.Since(r.began)))
	}
	busy := r.running.list()
	if len(busy) < maxRuns || time.Now().Before(r.turnEnds) {
		return nil
	}
	r.turnEnds = time.Now().Add(r.shortestTurn / 4)
	return r.store.PassBulk(ctx, r.claim, busy...)
}
