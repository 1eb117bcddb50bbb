package store_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
)

func TestTheAppThatFilledTheDiskIsRefusedFirst(t *testing.T) {
	limited(t, 4e6, func(t *testing.T, n *node) {
		offer := func(app string, rung store.Rung) error {
			_, _, err := n.Accept(store.Acceptance{Drafts: []store.Draft{filled(store.Draft{Owner: app, Payload: noise(100e3)})}, Rung: rung})
			return err
		}
		n.fill(store.OrdinaryMail, 100e3, "")
		fails(t, offer("", store.OrdinaryMail), store.ErrDiskFull)
		fails(t, offer("other", store.BulkMail), store.ErrDiskFull)
		ok(t, offer("other", store.OrdinaryMail))
		for offer("other", store.OrdinaryMail) == nil {
		}
		ok(t, offer("", store.HighMail))
	})
}

func TestNodesShareAnAppsDailyLimitAndRate(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		nodes, began := []*node{n, n.peer()}, n.Now()
		var all sync.WaitGroup
		for i := range 20 {
			all.Go(func() {
				_, _, err := nodes[i%2].Accept(store.Acceptance{Drafts: drafts(2), Limits: store.Limits{DailyLimit: 7}})
				if err != nil && !errors.Is(err, store.ErrDailyLimit) {
					t.Error(err)
				}
			})
		}
		all.Wait()
		days, err := n.Usage(t.Context(), "", began, time.Time{})
		ok(t, err)
		if len(days) < 2 { // else midnight has come between
			equal(t, "accepted", days[0].Accepted, 6)
		}

		hourly := store.Demand{Jobs: 5, AppSpacing: time.Hour, AppMaxRecipients: 1, Rate: store.Rate{Recipients: func(*store.JobRow) int { return 1 }}}
		equal(t, "jobs of the first node", len(nodes[0].demand(hourly).Jobs), 1)
		second := nodes[1].demand(hourly)
		equal(t, "jobs of the second", len(second.Jobs), 0)
		equal(t, "its wait", second.AppWait.Round(time.Minute), time.Hour)
	})
}

func TestAppTotalsFollowRetriesAndDeletions(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		shop := store.Draft{Owner: "shop"}
		want := func(what string, totals store.AppTotals) {
			t.Helper()
			got, err := n.AppTotals(t.Context())
			ok(t, err)
			equal(t, what, got, map[string]store.AppTotals{"shop": totals})
		}
		retried, deleted := n.addWith(shop, store.Settlement{Status: store.Failed}), n.addWith(shop, store.Settlement{Status: store.Failed})
		n.addWith(shop, store.Settlement{Status: store.Sent})
		n.add(store.Draft{Owner: "shop", Lane: webhooks})
		n.cancel(only(n.add(shop)))
		want("at first", store.AppTotals{Sent: 1, Failed: 2})
		_, _, err := n.Requeue(t.Context(), only(retried), nil)
		ok(t, err)
		_, err = n.DeleteDead(t.Context(), only(deleted))
		ok(t, err)
		want("after a retry and a deletion", store.AppTotals{Pending: 1, Sent: 1})
		_, err = n.DeleteMailTo(t.Context(), "ana@example.org")
		ok(t, err)
		want("after an erasure", store.AppTotals{})
	})
}
