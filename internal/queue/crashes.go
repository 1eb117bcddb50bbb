package queue

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"mailq/internal/breaker"
)

// Crashed is the reason of a message that took the process down each time that it was tried.
const Crashed Reason = "crashed"

const (
	// crashesToIsolate running, with a job in hand, have it tried alone.
	crashesToIsolate = 2
	// crashesToBlame while it is tried alone make it a dead letter.
	crashesToBlame = 4
	// recovery is how long the process runs, at least, before it repeats such a try. Whatever else keeps ending the
	// process does so meanwhile, and the wait varies, so that no timer can keep step with it.
	recovery = 5 * time.Second
	// survivedAfter is when a job that has been built is only waiting for the other side, and so is cleared.
	survivedAfter = 2 * time.Second

	everyBuilder = math.MaxInt32
)

// Build takes suppressed recipients out of a job, and runs the part of its send that works on its own content.
// A job that was in hand at several crashes is built and sent while no other is started. If it has crashed
// the process then too, Build fails it. It reports false for a job that it has given back.
func (f *Feed) Build(job *Job, build func()) bool {
	q := f.queue()
	job.endIsolation()
	if !f.screen(job) {
		return false
	}
	if job.CrashesAlone >= crashesToBlame {
		const cause = "mailq crashed each time that it tried to send this message"
		f.Report(job, Outcome{Reason: Crashed, Fault: &breaker.Fault{Permanent: true, Cause: cause, Reply: cause}})
		return false
	}
	if least := min(recovery, q.config.RetryMax); job.CrashesAlone > 0 && time.Since(q.startedAt) < least {
		f.putDown(job)
		job.DueAt = q.Now().Add(least + rand.N(3*least))
		f.settle(job, job.untouched())
		return false
	}
	share := int64(1)
	if job.Crashes >= crashesToIsolate {
		share = everyBuilder
	}
	if q.builders.Acquire(f.ctx, share) != nil {
		f.Release(job)
		return false
	}
	if share == 1 {
		defer q.builders.Release(share)
		build()
		return true
	}
	release := sync.OnceFunc(func() { q.builders.Release(share) })
	job.isolation = release
	q.persist(f.ctx, "count a try", func() error { return q.store.CountCrashes(job.JobRow, job.Crashes, job.CrashesAlone+1) })
	build()
	survived := time.AfterFunc(survivedAfter, func() {
		defer release()
		_ = q.store.CountCrashes(job.JobRow, 0, 0) // failing that, its outcome will
	})
	job.isolation = func() { survived.Stop(); release() }
	return true
}

func (j *Job) endIsolation() {
	if j.isolation != nil {
		j.isolation()
	}
}
