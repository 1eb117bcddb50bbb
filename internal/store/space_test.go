package store_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

func limited(t *testing.T, limit int64, test func(t *testing.T, n *node)) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		test(t, open(t, store.Options{Database: database, SizeLimit: limit}))
	})
}

// fill accepts claimed mail at a rung until it is refused, and gives each message an outcome unless that is "".
func (n *node) fill(rung store.Rung, size int, status store.Status) (ids []store.ID) {
	n.t.Helper()
	for range 200 {
		_, jobs, err := n.Accept(store.Acceptance{Drafts: []store.Draft{filled(store.Draft{Payload: noise(size)})}, Rung: rung, Claimed: true})
		if errors.Is(err, store.ErrDiskFull) {
			ok(n.t, n.TendSpace(n.t.Context()))
			return ids
		}
		ok(n.t, err)
		if ids = append(ids, jobs[0].ID); status != "" {
			n.settle(store.Settlement{Job: jobs[0], Status: status})
		}
	}
	n.t.Fatal("nothing was refused")
	return nil
}

func TestALimitRefusesRungByRungAndRecoversOnceDeadLettersAreDeleted(t *testing.T) {
	for name, c := range map[string]struct{ limit, size int }{"rows": {4e6, 100e3}, "files": {16e6, 1 << 20}} {
		t.Run(name, func(t *testing.T) {
			limited(t, int64(c.limit), func(t *testing.T, n *node) {
				dead := 0
				for rung := store.BulkMail; rung <= store.HighMail; rung++ {
					taken := len(n.fill(rung, c.size, store.Failed))
					if dead += taken; taken == 0 {
						t.Errorf("rung %d had no room of its own", rung)
					}
					equal(t, "the lowest rung that is taken", n.Space().Taking, rung+1)
				}
				if stored := dead * c.size; stored > c.limit || stored < c.limit*3/4 {
					t.Errorf("it took %d bytes", stored)
				}
				_, _, err := n.Accept(store.Acceptance{Drafts: drafts(100), Rung: store.Reserved})
				ok(t, err)

				n = n.reopen()
				equal(t, "ordinary mail is refused after a restart", n.Space().Refuses(store.OrdinaryMail), true)
				deleted, err := n.DeleteDead(t.Context(), store.Filter{})
				ok(t, err)
				equal(t, "dead letters", deleted, dead)
				ok(t, n.TendSpace(t.Context()))
				if space := n.Space(); space.Refuses(store.BulkMail) || space.IsLimit && space.Percent() > 20 {
					t.Errorf("afterwards: %+v", space)
				}
			})
		})
	}
}

func TestBodiesOfFinishedMailGoOldestFirstBeforeAnythingIsRefused(t *testing.T) {
	limited(t, 4e6, func(t *testing.T, n *node) {
		big := func() store.Draft { return store.Draft{Payload: noise(100e3)} }
		dead, unsent := n.addWith(big(), store.Settlement{Status: store.Failed}), n.add(big())
		var finished []store.ID
		for i := range 60 {
			finished = append(finished, n.addWith(big(), store.Settlement{Status: []store.Status{store.Sent, store.Canceled}[i%2]}))
		}
		_, _, err := n.Accept(store.Acceptance{Drafts: slices.Repeat([]store.Draft{filled(big())}, 50)})
		fails(t, err, store.ErrDiskFull)
		equal(t, "mail that could never fit closes its rung", n.Space().Refuses(store.OrdinaryMail), false)
		first := slices.IndexFunc(finished, n.hasPayload)
		if first < 20 || first > 40 || slices.ContainsFunc(finished[first:], func(id store.ID) bool { return !n.hasPayload(id) }) {
			t.Errorf("the first body that is left is number %d, or a later one is gone", first)
		}

		n.fill(store.OrdinaryMail, 100e3, "")
		equal(t, "a body is left though mail was refused", slices.ContainsFunc(finished, n.hasPayload), false)
		equal(t, "the dead letter and the unsent message are whole", n.hasPayload(dead) && n.hasPayload(unsent), true)
		equal(t, "records of sent mail", len(n.list(store.Filter{Status: store.Sent})), 30)
	})
}

func TestAnUploadStopsWhileBulkMailStillHasRoom(t *testing.T) {
	limited(t, 4e6, func(t *testing.T, n *node) {
		_, err := n.StageBulk(t.Context(), store.BulkJob{}, []byte("instructions"), bytes.NewReader(noise(3.1e6)))
		fails(t, err, store.ErrDiskFull)
		ok(t, n.TendSpace(t.Context()))
		equal(t, "bulk mail waits after the refusal", n.Space().Refuses(store.BulkMail), false)
		_, err = n.StageBulk(t.Context(), store.BulkJob{}, []byte("instructions"), bytes.NewReader(noise(2e6)))
		ok(t, err)
	})
}
