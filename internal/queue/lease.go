package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"mailq/internal/store"
)

// leases knows which jobs this node holds. Where the database is ours alone, only erasure ends a lease.
type leases struct {
	store *store.Store
	mu    sync.Mutex
	jobs  map[*store.Job]*Job
}

func newLeases(db *store.Store) *leases { return &leases{store: db, jobs: map[*store.Job]*Job{}} }

// keep starts renewing a lease that was asked for at a time on our own clock.
func (l *leases) keep(job *Job, asked time.Time) {
	l.extend(job, asked)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs[job.Job] = job
}

// extend trusts a lease for less than its term, which leaves time for the dot to arrive.
func (l *leases) extend(job *Job, asked time.Time) {
	job.heldUntil.Store(new(asked.Add(l.store.Lease() * 4 / 5)))
}

func (l *leases) forget(job *Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.jobs, job.Job)
}

func (l *leases) holds(job *Job) bool {
	return !job.lost.Load() && (!l.store.Shared() || time.Now().Before(*job.heldUntil.Load()))
}

func (l *leases) keepRenewing(ctx context.Context) {
	if l.store.Shared() {
		every(ctx, l.store.Lease()/5, func() { _ = l.renew() }) // failing that, they run out by themselves
	}
}

// renew extends every lease, and so learns of the jobs that were erased or taken over.
func (l *leases) renew() error {
	l.mu.Lock()
	jobs := maps.Clone(l.jobs)
	l.mu.Unlock()
	if len(jobs) == 0 {
		return nil
	}
	asked := time.Now()
	held, err := l.store.Renew(slices.Collect(maps.Keys(jobs)))
	if err != nil {
		return err
	}
	for claimed, job := range jobs {
		if held[claimed] {
			l.extend(job, asked)
		} else {
			job.lost.Store(true)
		}
	}
	return nil
}
