// Package bulk turns a spreadsheet into one email for each row, as a background job that outlives a crash.
package bulk

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"mailq/internal/apps"
	"mailq/internal/intake"
	"mailq/internal/lease"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// These are the store's types and values, so that callers need not import it.
type (
	Job       = store.BulkJob
	Status    = store.BulkStatus
	Wait      = store.BulkWait
	Rejection = store.Rejection
	Counts    = store.BulkCounts
	Mail      = store.BulkMessage
)

const (
	Waiting  = store.BulkWaiting
	Running  = store.BulkRunning
	Done     = store.BulkDone
	Canceled = store.BulkCanceled
	Failed   = store.BulkFailed
	Paused   = store.BulkPaused

	ForRoom       = store.BulkWaitsForRoom
	ForDisk       = store.BulkWaitsForDisk
	ForDailyLimit = store.BulkWaitsForDailyLimit
	ForRecovery   = store.BulkWaitsForRecovery
)

// maxReaders bounds the uploads being read at once, and so their memory.
const maxReaders = 2

// Jobs takes uploads from New on, and runs them during Run. It is safe for use by many goroutines.
type Jobs struct {
	store    *store.Store
	queue    *queue.EmailQueue
	intake   *intake.Intake
	composer *mail.Composer
	log      *slog.Logger

	wake    chan struct{}
	readers *semaphore.Weighted
	leases  *lease.Keeper[*store.BulkClaim]

	running sync.Map // the names of the apps whose job this node is running
	// committing lets one batch at a time into the queue, so that jobs take turns, and other mail waits behind one at most.
	committing *semaphore.Weighted

	recovery, shortestTurn time.Duration
	unreleased             sync.Map // the ids of jobs whose claim could not be released, since the database was out
}

// New makes Jobs that feed a queue.
func New(db *store.Store, q *queue.EmailQueue, in *intake.Intake, composer *mail.Composer, log *slog.Logger) *Jobs {
	j := &Jobs{
		store: db, queue: q, intake: in, composer: composer, log: log, wake: make(chan struct{}, 1),
		readers: semaphore.NewWeighted(maxReaders), committing: semaphore.NewWeighted(1), recovery: recoveryTime(), shortestTurn: shortestTurn,
	}
	j.leases = lease.NewKeeper(db.Lease(), j.renew)
	return j
}

// Get returns queue.ErrNotFound for a job that the caller may not see.
func (j *Jobs) Get(ctx context.Context, caller apps.Caller, id queue.ID) (Job, error) {
	job, err := j.store.Bulk(ctx, "", id)
	if err == nil && !caller.Sees(job.Owner) {
		return Job{}, queue.ErrNotFound
	}
	return job, err
}

// ActFor returns the caller as it acts for the app of a job, staged or not, or else queue.ErrNotFound.
func (j *Jobs) ActFor(ctx context.Context, caller apps.Caller, id queue.ID) (apps.Caller, error) {
	owner, err := j.store.BulkOwner(ctx, id)
	if err == nil && !caller.Sees(owner) {
		err = queue.ErrNotFound
	}
	return caller.For(owner), err
}

// List returns up to limit jobs that the caller sees, newest first. Only the filter's App and After apply.
func (j *Jobs) List(ctx context.Context, caller apps.Caller, f queue.Filter, limit int) ([]Job, error) {
	f, err := caller.Narrow(f)
	if err != nil {
		return nil, err
	}
	return j.store.ListBulk(ctx, f, limit)
}

// Cancel stops a job and all its mail that no sender has begun to send. A job with nothing left to stop stays as it is.
func (j *Jobs) Cancel(ctx context.Context, job Job) error {
	if (job.Status == Done || job.Status == Failed) && job.Mail.Unsent == 0 {
		return nil
	}
	err := j.queue.CancelBulk(ctx, job.ID)
	// Renewing stops this node's run at once. Otherwise it would find out only at its next commit.
	return cmp.Or(err, j.leases.Renew())
}

// Pause holds a job's rows, and its mail that no sender has taken. A job with nothing left to hold stays as it is.
func (j *Jobs) Pause(ctx context.Context, job Job) error {
	return cmp.Or(j.queue.PauseBulk(ctx, job.ID), j.leases.Renew())
}

// Resume ends a pause, if there is one.
func (j *Jobs) Resume(_ context.Context, job Job) error {
	defer j.wakeUp()
	return j.queue.ResumeBulk(job.ID)
}
