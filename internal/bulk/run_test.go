package bulk

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/apps"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/templates"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is Jobs on a queue that holds 40 mails and sends none.
type rig struct {
	*Jobs
	t *testing.T
}

func onDatabases(t *testing.T, test func(r rig)) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		db, err := store.Open(t.Context(), store.Options{Database: database, Lease: 200 * time.Millisecond})
		ok(t, err)
		t.Cleanup(func() { _ = db.Close() })
		set, err := template.Load(templates.Files, "")
		ok(t, err)
		composer, err := mail.NewComposer("app@example.com", set, nil)
		ok(t, err)
		log := slog.New(slog.DiscardHandler)
		q := queue.New(db, queue.Config{Limit: 40, Outlets: []queue.Outlet{{Lane: queue.Mail, Senders: 1}}}, log)
		test(rig{New(db, q, intake.New(q, composer, new(apps.Directory)), composer, log), t})
	})
}

func (r rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r rig) submit(rows int, scheduledAt string) queue.ID {
	return r.submitAs("app", rows, scheduledAt)
}

func (r rig) submitAs(app string, rows int, scheduledAt string) queue.ID {
	var list strings.Builder
	list.WriteString("email\n")
	for i := range rows {
		fmt.Fprintf(&list, "c%d@example.org\n", i)
	}
	id, err := r.Submit(r.t.Context(), Upload{
		Options: Options{Email: fmt.Appendf(nil, `{"subject": "s", "text": "t", "scheduled_at": %q}`, scheduledAt)},
		Caller:  apps.Sender(app), File: io.NewSectionReader(strings.NewReader(list.String()), 0, int64(list.Len())),
	}, nil)
	ok(r.t, err)
	return id
}

func (r rig) expect(id queue.ID, status Status, wait Wait, queued int) (job Job) {
	r.t.Helper()
	testenv.Eventually(r.t, fmt.Sprintf("a job to be %s, waiting for %q, with %d queued", status, wait, queued), func() bool {
		job, _ = r.store.Bulk(r.t.Context(), "", id)
		return job.Status == status && job.WaitingFor == wait && job.Queued == queued
	})
	return job
}

func (r rig) claim() (claim *store.BulkClaim) {
	testenv.Eventually(r.t, "a claim", func() bool {
		claim, _ = r.store.ClaimBulk(r.t.Context())
		return claim != nil
	})
	return claim
}

// crash begins runs, and leaves them as a dying process does.
func (r rig) crash(times int) {
	for range times {
		ok(r.t, r.store.BeginBulk(r.claim()))
	}
}

func TestScheduledJobsThatWaitForRoomLetLaterOnesPass(t *testing.T) {
	onDatabases(t, func(r rig) {
		r.run()
		nextWeek := r.submit(100, "in 7 days")
		r.expect(nextWeek, Running, ForRoom, 10)
		tomorrow := r.submit(100, "in 1 day")
		r.expect(tomorrow, Running, ForRoom, 0)
		r.expect(nextWeek, Waiting, ForRoom, 10)
		r.expect(r.submit(5, ""), Done, "", 5)
		r.expect(r.submit(5, "in 1 second"), Done, "", 5)

		ok(r.t, r.Cancel(r.t.Context(), r.expect(tomorrow, Running, ForRoom, 0)))
		r.expect(tomorrow, Canceled, "", 0)
		r.expect(nextWeek, Running, ForRoom, 10)
	})
}

func TestJobsOfDifferentAppsDoNotWaitForEachOther(t *testing.T) {
	onDatabases(t, func(r rig) {
		r.shortestTurn = 0
		r.run()
		hog := r.submit(100, "")
		r.expect(hog, Running, ForRoom, 20)
		second := r.submit(1, "")
		for i := range maxRuns {
			r.expect(r.submitAs(fmt.Sprint("stuck", i), 100, ""), Running, ForRoom, 10)
		}
		r.expect(r.submitAs("small", 5, ""), Done, "", 5)
		r.expect(second, Waiting, "", 0)

		canceled, err := r.queue.CancelAll(r.t.Context(), "app")
		if canceled != 20 || err != nil {
			r.t.Errorf("canceled %d: %v", canceled, err)
		}
		r.expect(hog, Canceled, "", 20)
		r.expect(second, Canceled, "", 0)
		r.expect(r.submit(1, ""), Done, "", 1)
	})
}

func TestJobLeavesATenthOfTheDailyLimitAndWaitsUntilThatIsRaised(t *testing.T) {
	onDatabases(t, func(r rig) {
		r.queue.SetPolicies(map[string]queue.Policy{"app": {DailyLimit: 14}})
		r.run()
		id := r.submit(18, "")
		r.expect(id, Running, ForDailyLimit, 13)
		r.queue.SetPolicies(map[string]queue.Policy{"app": {DailyLimit: 19}})
		r.expect(id, Done, "", 18)
	})
}

func TestAJobInHandAtSeveralCrashesIsTriedAloneAndThenFails(t *testing.T) {
	onDatabases(t, func(r rig) {
		id := r.submit(3, "")
		r.crash(aloneAfter)
		stop := r.run()
		r.expect(id, Running, ForRecovery, 0)
		stop()
		if claim := r.claim(); claim.Crashes != aloneAfter {
			r.t.Errorf("%d crashes after a stop in recovery", claim.Crashes)
		}
		r.crash(failAfter - aloneAfter)
		next := r.submit(1, "")
		r.run()
		if job := r.expect(id, Failed, "", 0); !strings.Contains(job.Cause, "crashed 5 times") {
			r.t.Errorf("the cause is %q", job.Cause)
		}
		r.expect(next, Done, "", 1)
	})
}

func TestProgressOrAWaitClearsAJobOfCrashes(t *testing.T) {
	onDatabases(t, func(r rig) {
		r.recovery = 0
		id := r.submit(100, "")
		for _, what := range []string{"progress", "a wait"} {
			r.crash(failAfter - 1)
			stop := r.run()
			r.expect(id, Running, ForRoom, 20)
			r.submit(1, "") // which would hang if the job were still alone
			stop()
			claim := r.claim()
			if claim.Crashes != 0 {
				r.t.Fatalf("%d crashes after %s", claim.Crashes, what)
			}
			ok(r.t, r.store.ReleaseBulk(claim))
		}
	})
}
