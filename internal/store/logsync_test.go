package store_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

// duringAnFsync runs a test while no commit can reach the disk.
func duringAnFsync(t *testing.T, test func(t *testing.T, n *node, release func())) {
	t.Parallel()
	database := storetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		n := open(t, store.Options{Database: database})
		release := n.HoldSyncs()
		defer release()
		test(t, n, release)
	})
}

func TestNobodyLearnsOfACommitBeforeItIsOnDisk(t *testing.T) {
	duringAnFsync(t, func(t *testing.T, n *node, release func()) {
		answered := make(chan string, 4)
		ask := func(who string, count func() (int, error)) {
			go func() {
				if found, err := count(); found != 1 || err != nil {
					t.Errorf("%s found %d, with error %v", who, found, err)
				}
				answered <- who
			}()
			synctest.Wait()
		}
		ask("an accept", func() (int, error) {
			receipt, _, err := n.Accept(store.Acceptance{Drafts: drafts(1)})
			return len(receipt.IDs), err
		})
		ask("a new key", func() (int, error) {
			return 1, n.ChangeDirectory(0, store.PutAPIKey(store.APIKey{ID: "key", Hash: []byte("hash")}))
		})
		ask("a search", func() (int, error) { return n.Count(t.Context(), store.Filter{Text: "ana"}, 9) })
		ask("the list of keys", func() (int, error) {
			keys, err := n.APIKeys(t.Context())
			return len(keys), err
		})
		early := len(answered)
		release()
		for i := range cap(answered) {
			if who := <-answered; i < early {
				t.Errorf("%s was answered before the fsync", who)
			}
		}
	})
}

// The health check relies on this to report a disk that hangs.
func TestAReadThatWaitsForAnFsyncEndsWithItsContext(t *testing.T) {
	duringAnFsync(t, func(t *testing.T, n *node, release func()) {
		defer time.AfterFunc(time.Hour, release).Stop()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		_, err := n.Totals(ctx, store.Mail)
		equal(t, "waited", time.Since(began), time.Second)
		fails(t, err, store.ErrUnavailable)
	})
}
