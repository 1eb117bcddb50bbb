package store_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

// A wait on a sync.Mutex would stop the fake clock, and so hang this test.
func TestTimePassesWhileWritersWaitForTheLogToBeEmptied(t *testing.T) {
	t.Parallel()
	database := storetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		n := open(t, store.Options{Database: database})
		n.addWith(store.Draft{}, store.Settlement{Status: store.Sent})
		reader := n.direct()
		defer reader.Close()
		longRead, err := reader.Begin()
		ok(t, err)
		ok(t, longRead.QueryRow(`SELECT count(*) FROM jobs`).Scan(new(int)))
		n.add(store.Draft{})

		var all sync.WaitGroup
		all.Go(func() { ok(t, n.Sweep(t.Context(), store.Retention{})) }) // which empties the log
		synctest.Wait()
		all.Go(func() { ok(t, n.TendSpace(t.Context())) })
		all.Go(func() { n.add(store.Draft{}) })
		time.Sleep(time.Second)
		ok(t, longRead.Rollback())
		all.Wait()
	})
}
