package store_test

import (
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

// A node that has only just connected leaves others' leases alone, but feedback's is one that nobody will renew.
func TestAJobThatFeedbackHasRevisedIsFreeWhenItsShortLeaseEnds(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: storetest.Postgres(t), Lease: time.Hour})
	var ids []store.ID
	for range 2 {
		ids = append(ids, n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.Now().Add(-time.Minute)}))
	}
	reported, err := n.Reported(t.Context(), ids)
	ok(t, err)
	_, err = n.Revise([]*store.Revision{{Was: reported[0], Status: store.Delayed}, {Was: reported[1], Status: store.Delayed}}, nil, nil, nil)
	ok(t, err)
	equal(t, "leased, which now lies a minute back", n.number(`WITH leased AS
		(UPDATE jobs SET leased_until = leased_until - 60000000 WHERE leased_until > 0 RETURNING id) SELECT count(*) FROM leased`), 2)

	sameIDs(t, "claimed", jobIDs(n.claim(1)), ids[0])
	canceled, err := n.CancelAll(t.Context(), "")
	ok(t, err)
	equal(t, "canceled", canceled, 1)
}
