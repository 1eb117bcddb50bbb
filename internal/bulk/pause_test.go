package bulk

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"mailq/internal/apps"
	"mailq/internal/intake"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

// A sendingRig's relay takes one mail for each that the test allows, and any other app's at once.
type sendingRig struct {
	rig
	allowed chan struct{}
}

func (r rig) sending() sendingRig {
	s := sendingRig{allowed: make(chan struct{}, 1000)}
	send := queue.Each(func(_ context.Context, job *queue.Job, _ []byte) (queue.Outcome, time.Duration) {
		if job.Owner == "app" {
			select {
			case <-s.allowed:
			case <-r.t.Context().Done():
			}
		}
		return queue.Outcome{}, 0
	})
	log := slog.New(slog.DiscardHandler)
	q := queue.New(r.store, queue.Config{
		Limit: 400, MaxAge: time.Hour, Keep: queue.Retention{Bodies: time.Hour, History: time.Hour},
		Outlets: []queue.Outlet{{Lane: queue.Mail, Senders: 4, Send: send}},
	}, log)
	var running sync.WaitGroup
	running.Go(func() { q.Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
	s.rig = rig{New(r.store, q, intake.New(q, r.composer, new(apps.Directory)), r.composer, log), r.t}
	s.run()
	return s
}

func (s sendingRig) allow(n int) {
	for range n {
		s.allowed <- struct{}{}
	}
}

func (s sendingRig) until(id queue.ID, what string, reached func(Job) bool) (job Job) {
	s.t.Helper()
	testenv.Eventually(s.t, what, func() bool {
		job, _ = s.Get(s.t.Context(), apps.Admin(), id)
		return reached(job)
	})
	return job
}

func (s sendingRig) bounce(id queue.ID, n int) {
	sent, _, err := s.queue.List(s.t.Context(), queue.Filter{Bulk: id, Status: queue.Sent}, n)
	ok(s.t, err)
	var events []queue.Feedback
	for _, r := range sent {
		events = append(events, queue.Feedback{Kind: queue.Bounced, Message: r.ID, At: time.Now()})
	}
	ok(s.t, s.queue.RecordFeedback(s.t.Context(), events))
}

// expectHeld lets the relay take all that it is given, and shows by another job's mail that the queue moves.
func (s sendingRig) expectHeld(id queue.ID, by store.BulkPause, mostGone int) Job {
	s.t.Helper()
	s.allow(500)
	s.until(id, "the pause", func(j Job) bool { return j.Status == Paused && j.PausedBy == by })
	s.until(s.submit(20, ""), "the app's next job", func(j Job) bool { return j.Mail.Sent == 20 })
	job := s.until(id, "the pause to last", func(j Job) bool { return j.Status == Paused })
	if job.Mail.Gone() > mostGone {
		s.t.Errorf("%+v have gone, want at most %d", job.Mail, mostGone)
	}
	return job
}

func TestPauseHoldsRowsAndQueuedMailUntilResumed(t *testing.T) {
	onDatabases(t, func(r rig) {
		s := r.sending()
		id := s.submit(150, "")
		s.allow(10)
		ok(t, s.Pause(t.Context(), s.until(id, "ten to go", func(j Job) bool { return j.Mail.Sent == 10 })))
		ok(t, s.Resume(t.Context(), s.expectHeld(id, store.PausedByPerson, 10+4)))
		job := s.until(id, "each to go once", func(j Job) bool { return j.Status == Done && j.Queued == 150 && j.Mail.Sent == 150 })
		ok(t, s.Pause(t.Context(), job))
		s.until(id, "a finished job to stay so", func(j Job) bool { return j.Status == Done && j.PausedAt.Equal(job.PausedAt) })
	})
}

func TestJobPausesItselfOnceATenthOfTwoHundredHaveBounced(t *testing.T) {
	for name, c := range map[string]struct{ sentFirst, bounces, mostGone int }{"late": {200, 20, 204}, "early": {100, 30, 230}} {
		t.Run(name, func(t *testing.T) {
			onDatabases(t, func(r rig) {
				s := r.sending()
				id := s.submit(330, "")
				s.allow(c.sentFirst)
				s.until(id, "the first to go", func(j Job) bool { return j.Mail.Sent == c.sentFirst })
				s.bounce(id, 19)
				s.until(id, "the job to go on", func(j Job) bool { return j.Status != Paused && j.Mail.Bounced == 19 })
				s.bounce(id, c.bounces-19)
				job := s.expectHeld(id, store.PausedByBounces, c.mostGone)
				if job.Mail.Gone() < 200 {
					t.Errorf("it paused after %+v", job.Mail)
				}
				ok(t, s.Resume(t.Context(), job))
				s.bounce(id, 5) // a person has seen the rate, so stragglers do not pause it again
				s.until(id, "the rest to go", func(j Job) bool { return j.Status == Done && j.Mail.Failed == c.bounces+5 && j.Mail.Gone() == 330 })
			})
		})
	}
}
