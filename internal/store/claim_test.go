package store_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
)

func TestClaimsTakeTheDueJobsOfOneTrackInOrder(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		routed := n.add(store.Draft{Domain: "shop.example"})
		n.options.Routes = []string{"shop.example"}
		n = n.reopen()

		soon := n.inAnHour()
		n.add(store.Draft{ScheduledAt: soon.Add(time.Hour)})
		n.add(store.Draft{ScheduledAt: soon})
		ids := n.addAll(drafts(70))
		overdue := n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.Now().Add(-time.Hour)})
		low, hook, routedLater := n.add(store.Draft{Priority: 2}), n.add(store.Draft{Lane: webhooks}), n.add(store.Draft{Domain: "shop.example"})

		poll, err := n.Poll(t.Context())
		ok(t, err)
		var heads [][]store.ID
		for _, head := range poll.Heads {
			heads = append(heads, jobIDs(n.demand(store.Demand{Track: head.Track, From: head.DueAt, Jobs: 3}).Jobs))
		}
		equal(t, "the first of each track", heads, [][]store.ID{{overdue, ids[0], ids[1]}, {low}, {routed, routedLater}, {hook}})

		some := n.demand(store.Demand{Jobs: 40})
		sameIDs(t, "the next", jobIDs(some.Jobs), ids[2:42]...)
		rest := n.demand(store.Demand{From: some.Next, Jobs: 40})
		sameIDs(t, "the rest", jobIDs(rest.Jobs), ids[42:]...)
		equal(t, "when there is more", rest.Next, soon)
		equal(t, "a track with nothing left", n.demand(store.Demand{Track: store.Track{Priority: 2}, Jobs: 1}).Next.IsZero(), true)
	})
}

func TestRacingClaimsShareNoJob(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		ids, nodes := n.addAll(drafts(200)), []*node{n, n.peer()}
		claimed := make([][]store.ID, 6)
		var racers sync.WaitGroup
		for i := range claimed {
			racers.Go(func() {
				for jobs := nodes[i%2].claim(7); len(jobs) > 0; jobs = nodes[i%2].claim(7) {
					claimed[i] = append(claimed[i], jobIDs(jobs)...)
				}
			})
		}
		racers.Wait()
		sameIDs(t, "claimed", slices.Sorted(slices.Values(slices.Concat(claimed...))), ids...)
	})
}

func TestPauseHoldsOnlyMailAndOutlivesARestart(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		mail, hook := n.add(store.Draft{}), n.add(store.Draft{Lane: webhooks})
		ok(t, n.SetPause(store.Paused))
		n = n.reopen()
		poll, err := n.Poll(t.Context())
		ok(t, err)
		equal(t, "pause", poll.Pause, store.Paused)
		sameIDs(t, "mail", jobIDs(n.claim(1)))
		sameIDs(t, "webhooks", jobIDs(n.demand(store.Demand{Track: store.Track{Lane: webhooks}, Jobs: 1}).Jobs), hook)
		ok(t, n.SetPause(store.Running))
		sameIDs(t, "mail", jobIDs(n.claim(1)), mail)
	})
}

func TestARateCountsRecipientsAndIsSharedByName(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		three := n.add(store.Draft{Recipients: []string{"a@example.org", "b@example.org", "c@example.org"}})
		next := n.addAll(drafts(2))
		hourly := store.Demand{Jobs: 9, Rate: store.Rate{Name: "ses", PerRecipient: time.Hour, MaxRecipients: 3, Recipients: func(j *store.JobRow) int { return len(j.Recipients) }}}
		first := n.demand(hourly)
		sameIDs(t, "claimed", jobIDs(first.Jobs), three)
		equal(t, "the wait", first.RateWait.Round(time.Hour), 3*time.Hour)

		second := n.peer().demand(hourly)
		sameIDs(t, "claimed too early", jobIDs(second.Jobs))
		equal(t, "when the rate allows more", second.RateWait.Round(time.Minute), first.RateWait.Round(time.Minute))
		equal(t, "when the next job is due", second.Next, n.get(next[0]).DueAt)

		hourly.Rate.Name = "backup"
		sameIDs(t, "claimed at another rate", jobIDs(n.demand(hourly).Jobs), next[0])
	})
}

func TestOverdueJobsOfEveryLaneAreClaimedUnlessHeld(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		overdue := func(maxAge time.Duration) store.Claim {
			claim, err := n.ClaimOverdue(maxAge)
			ok(t, err)
			return claim
		}
		ok(t, n.SetPause(store.Paused))
		old, hook := n.add(store.Draft{}), n.add(store.Draft{Lane: webhooks})
		expired, expiring := n.add(store.Draft{ExpiresIn: time.Microsecond}), n.add(store.Draft{ExpiresIn: time.Minute})
		n.hold(store.Draft{ExpiresIn: time.Microsecond})
		scheduled := n.inAnHour()
		n.add(store.Draft{ScheduledAt: scheduled, ExpiresIn: time.Minute})

		claim := overdue(time.Hour)
		sameIDs(t, "past their own limit", jobIDs(claim.Jobs), expired)
		equal(t, "the next deadline", claim.Next, n.get(expiring).CreatedAt.Add(time.Minute))
		sameIDs(t, "too old", jobIDs(overdue(time.Microsecond).Jobs), old, hook, expiring)

		many := n.addAll(slices.Repeat([]store.Draft{filled(store.Draft{ExpiresIn: time.Microsecond})}, 250))
		var claimed []store.ID
		for more := true; more; more = !claim.Next.After(n.Now()) {
			claim = overdue(time.Microsecond)
			claimed = append(claimed, jobIDs(claim.Jobs)...)
		}
		sameIDs(t, "more than one claim takes", slices.Sorted(slices.Values(claimed)), many...)
	})
}

func TestTheOldestAreTheLeastUrgentThatCannotHaveGone(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		oldest := func(priority, count int) []store.ID {
			jobs, err := n.ClaimOldest("", priority, count)
			ok(t, err)
			return jobIDs(jobs)
		}
		n.add(store.Draft{Lane: webhooks, Priority: 2})
		n.hold(store.Draft{Priority: 2})
		n.addWith(store.Draft{Priority: 2}, store.Settlement{Status: store.Queued, DueAt: n.Now(), MaybeSent: true})
		high, normal := n.add(store.Draft{}), n.add(store.Draft{Priority: 1})
		low, lowLater := n.add(store.Draft{Priority: 2}), n.add(store.Draft{Priority: 2})

		sameIDs(t, "more than there are", oldest(1, 4))
		sameIDs(t, "one", oldest(1, 1), low)
		sameIDs(t, "two", oldest(1, 2), lowLater, normal)
		sameIDs(t, "for normal mail", oldest(1, 1))
		sameIDs(t, "for urgent mail", oldest(0, 1), high)
	})
}

func TestAnOutcomeIsRecordedOnceWithItsFollowUps(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		id, due := n.add(store.Draft{}), n.Now().Add(-time.Minute)
		hook := []store.Draft{filled(store.Draft{Lane: webhooks})}
		delay := store.Settlement{Job: n.claim(1)[0], Status: store.Delayed, DueAt: due, History: []byte("first"), MaybeSent: true, Then: hook}
		added := jobIDs(n.settle(delay).Added)
		equal(t, "a repeat is recorded", n.settle(delay).Recorded, false)

		released := n.claim(1)[0]
		n.settle(store.Settlement{Job: released, Status: released.Status, DueAt: released.DueAt, MaybeSent: released.MaybeSent})
		job := n.claim(1)[0]
		equal(t, "what the job remembers", store.Settlement{Status: job.Status, DueAt: job.DueAt, History: job.History, MaybeSent: job.MaybeSent},
			store.Settlement{Status: store.Delayed, DueAt: due, History: []byte("first"), MaybeSent: true})

		failure := store.Settlement{Job: job, Status: store.Failed, Reason: "rejected", Cause: "No such user", History: []byte("second"), Then: hook}
		together := []store.Settlement{{Job: delay.Job, Status: store.Sent, Then: hook}, failure}
		ok(t, n.Settle(together))
		equal(t, "a stale and a fresh outcome are recorded", []bool{together[0].Recorded, together[1].Recorded}, []bool{false, true})
		equal(t, "a repeat is recorded", n.settle(failure).Recorded, false)

		r := n.get(id)
		equal(t, "the record", []string{string(r.Status), string(r.Reason), r.Cause, string(r.History)}, []string{"failed", "rejected", "No such user", "second"})
		equal(t, "totals", n.totals(), store.Totals{Failed: 1})
		sameIDs(t, "mail left", jobIDs(n.claim(9)))
		followUps := n.demand(store.Demand{Track: store.Track{Lane: webhooks}, Jobs: 9}).Jobs
		sameIDs(t, "follow-ups", jobIDs(followUps), append(added, jobIDs(together[1].Added)...)...)
		equal(t, "their number", len(followUps), 2)
	})
}
