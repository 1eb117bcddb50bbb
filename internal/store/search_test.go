package store_test

import (
	"fmt"
	"slices"
	"testing"

	"mailq/internal/store"
)

func TestEveryFilterPicksItsMessagesAndPages(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		bo := []string{"cy@example.org", "Bo@Example.org"}
		rejected := store.Settlement{Status: store.Failed, Reason: "rejected", Cause: "No such user"}
		var (
			requeued  = n.addWith(store.Draft{}, rejected)
			queued    = n.add(store.Draft{Owner: "app", Subject: "ÜBER 100% sure", Recipients: bo})
			scheduled = n.add(store.Draft{Owner: "app", Bulk: 7, ScheduledAt: n.inAnHour(), Recipients: []string{"jimbo@example.org"}})
			delayed   = n.addWith(store.Draft{Subject: "For\nbo@example.org"}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()})
			sent      = n.addWith(store.Draft{Bulk: 7, Subject: "1000 thanks"}, store.Settlement{Status: store.Sent})
			failed    = n.addWith(store.Draft{Owner: "app", Bulk: 7, Recipients: bo}, rejected)
			expired   = n.addWith(store.Draft{}, store.Settlement{Status: store.Failed, Reason: "expired", Cause: "Too late"})
			canceled  = n.add(store.Draft{Owner: "other"})
			hook      = n.addWith(store.Draft{Lane: webhooks, Recipients: bo}, rejected)
			moved     = n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()})
		)
		n.cancel(only(canceled))
		_, _, err := n.Requeue(t.Context(), only(requeued), nil)
		ok(t, err)
		_, err = n.Reschedule(moved, n.inAnHour())
		ok(t, err)

		type ids = []store.ID
		for _, c := range []struct {
			filter store.Filter
			want   ids
		}{
			{store.Filter{}, ids{requeued, queued, scheduled, delayed, sent, failed, expired, canceled, hook, moved}},
			{only(sent, queued, 1), ids{queued, sent}},
			{store.Filter{IDs: ids{}}, nil},
			{store.Filter{IDs: ids{queued, canceled}, Owner: "other"}, ids{canceled}},
			{store.Filter{IDs: ids{queued, sent}, Address: "bo@example.org"}, ids{queued}},
			{store.Filter{Lane: webhooks}, ids{hook}},
			{store.Filter{Owner: "app"}, ids{queued, scheduled, failed}},
			{store.Filter{Bulk: 7}, ids{scheduled, sent, failed}},
			{store.Filter{Bulk: 7, Status: store.Failed}, ids{failed}},
			{store.Filter{Status: store.Queued}, ids{requeued, queued}},
			{store.Filter{Status: store.Scheduled}, ids{scheduled, moved}},
			{store.Filter{Status: store.Delayed}, ids{delayed}},
			{store.Filter{Status: store.Sent}, ids{sent}},
			{store.Filter{Status: store.Canceled}, ids{canceled}},
			{store.Filter{Status: store.Failed}, ids{failed, expired, hook}},
			{store.Filter{Status: store.Failed, Lane: store.Mail, Reason: "rejected"}, ids{failed}},
			{store.Filter{Status: store.Failed, Owner: "app"}, ids{failed}},
			{store.Filter{Cause: "No such user"}, ids{failed, hook}},
			{store.Filter{Address: "BO@example.org"}, ids{queued, failed, hook}},
			{store.Filter{Address: "bo@example.org", Lane: store.Mail, Status: store.Failed}, ids{failed}},
			{store.Filter{Text: "bo@"}, ids{queued, scheduled, delayed, failed, hook}},
			{store.Filter{Text: "über"}, ids{queued}},
			{store.Filter{Text: "100%"}, ids{queued}},
			{store.Filter{Text: "' OR ''='\x00\xff"}, nil},
			{store.Filter{Cause: "\x00\xff?"}, nil},
		} {
			what := fmt.Sprintf("%+v", c.filter)
			sameIDs(t, what, n.find(c.filter), c.want...)
			newestFirst := slices.Clone(c.want)
			slices.Reverse(newestFirst)
			for i, id := range newestFirst {
				older, newer := c.filter, c.filter
				older.After, newer.Before = id, id
				sameIDs(t, "the page after "+id.String()+" of "+what, n.page(older), newestFirst[i+1:min(i+3, len(newestFirst))]...)
				sameIDs(t, "the page before "+id.String()+" of "+what, n.page(newer), newestFirst[max(i-2, 0):i]...)
			}
		}
	})
}

func (n *node) page(f store.Filter) []store.ID {
	n.t.Helper()
	records, err := n.List(n.t.Context(), f, 2)
	ok(n.t, err)
	return recordIDs(records)
}
