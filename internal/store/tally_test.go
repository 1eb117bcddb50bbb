package store_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
)

func TestTalliesMatchARecountAfterRandomWork(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		nodes := []*node{n, n.peer()}
		var workers sync.WaitGroup
		for seed := range uint64(4) {
			workers.Go(func() { nodes[seed%2].workAtRandom(rand.New(rand.NewPCG(seed, 1)), 60) })
		}
		workers.Wait()

		for _, lane := range []store.Lane{store.Mail, webhooks} {
			counts := map[store.Status]int{}
			records := n.list(store.Filter{Lane: lane})
			for _, r := range records {
				counts[r.Status]++
			}
			want := store.Totals{Sent: counts[store.Sent], Failed: counts[store.Failed], Canceled: counts[store.Canceled]}
			want.Unsent = len(records) - want.Sent - want.Failed - want.Canceled
			backlog, err := n.Backlog(t.Context(), lane)
			ok(t, err)
			equal(t, "totals of "+string(lane), backlog.Totals, want)
			equal(t, "scheduled", backlog.Scheduled, counts[store.Scheduled])

			_, err = n.Flush(t.Context())
			ok(t, err)
			jobs := n.demand(store.Demand{Track: store.Track{Lane: lane}, Jobs: len(records) + 1}).Jobs
			equal(t, "jobs that can be claimed", len(jobs), want.Unsent-backlog.Scheduled)
		}
	})
}

// workAtRandom ends with nothing held.
func (n *node) workAtRandom(random *rand.Rand, steps int) {
	ctx := n.t.Context()
	address := func() string { return fmt.Sprintf("user%d@example.org", random.IntN(8)) }
	draft := func(lane store.Lane) store.Draft {
		d := filled(store.Draft{Lane: lane, Recipients: []string{address()}})
		if random.IntN(8) == 0 {
			d.ScheduledAt = n.inAnHour()
		}
		return d
	}
	var held []store.Settlement
	for range steps {
		var err error
		switch some := (store.Filter{Address: address()}); random.IntN(16) {
		case 0, 1, 2:
			for _, job := range n.claim(5) {
				status := []store.Status{store.Sent, store.Failed, store.Failed, store.Delayed, store.Queued}[random.IntN(5)]
				held = append(held, store.Settlement{Job: job, Status: status, DueAt: n.inAnHour(), MaybeSent: random.IntN(2) == 0, Then: []store.Draft{draft(webhooks)}})
			}
		case 3, 4, 5:
			err, held = n.Settle(held), held[len(held)/2:] // so half of them are repeated
		case 6:
			_, err = n.Cancel(ctx, some)
		case 7:
			_, _, err = n.Requeue(ctx, some, nil)
		case 8:
			_, err = n.DeleteDead(ctx, some)
		case 9:
			_, err = n.Erase(ctx, some.Address)
		case 10:
			_, err = n.Flush(ctx)
		case 11:
			err = n.Sweep(ctx, store.Retention{History: time.Duration(random.IntN(300)) * time.Millisecond, Dead: 300 * time.Millisecond})
		default:
			once := store.NewOnce("app", fmt.Sprint(random.IntN(200)), []byte("request"))
			_, _, err = n.Accept(store.Acceptance{Drafts: []store.Draft{draft(store.Mail), draft(store.Mail), draft(store.Mail)}, Once: once})
		}
		ok(n.t, err)
	}
	ok(n.t, n.Settle(held))
}

func TestBacklogAndActivityDescribeOneLane(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.add(store.Draft{Lane: webhooks})
		n.add(store.Draft{ScheduledAt: n.inAnHour()})
		for _, status := range []store.Status{store.Sent, store.Sent, store.Failed} {
			n.addWith(store.Draft{}, store.Settlement{Status: status})
		}
		oldest := n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()})
		n.add(store.Draft{})
		backlog, err := n.Backlog(t.Context(), store.Mail)
		ok(t, err)
		equal(t, "backlog", backlog, store.Backlog{Totals: store.Totals{Unsent: 3, Sent: 2, Failed: 1}, Scheduled: 1, OldestDue: n.get(oldest).CreatedAt})

		periods, err := n.Activity(t.Context(), store.Mail, time.Hour, 3)
		ok(t, err)
		equal(t, "two hours ago", periods[0].Totals, store.Totals{})
		// The hour may have turned meanwhile.
		equal(t, "sent and failed since", []int{periods[1].Sent + periods[2].Sent, periods[1].Failed + periods[2].Failed}, []int{2, 1})
	})
}
