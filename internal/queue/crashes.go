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
	// crashesToIsolate is how many crashes in a row, with a job in hand, lead to its being tried alone.
	crashesToIsolate = 2
	// crashesToBlame is how many crashes while it is tried alone make it a dead letter.
	crashesToBlame = 4
	// recovery is how long the process must have run before it repeats such a try. If something else keeps killing the
	// process, it then strikes while the job is not in hand. The wait varies, in case that something is a timer.
	recovery = 5 * time.Second
	// survivedAfter is how long after its build a job counts as harmless: by then it only waits for the other side.
	survivedAfter = 2 * time.Second

	// allBuilders is the size of the semaphore EmailQueue.builders. A job that is tried alone takes all of it.
	allBuilders = math.MaxInt32
)

// Build takes suppressed recipients out of a job, and then calls build, which renders it. It reports false if it has
// given the job back instead. Since a message's content could crash the process, a job that was in hand at several
// crashes is built and sent alone, and becomes a dead letter if the crashes go on.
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
		share = allBuilders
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
