package notify

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"mailq/internal/queue"
	"mailq/internal/store"
)

// startQueue runs a real queue until the test ends. Inside synctest its clock is fake.
func startQueue(t *testing.T, config queue.Config) (q *queue.EmailQueue, closeDatabase func()) {
	db, closeDatabase := openStore(t)
	return runQueue(t, db, config), closeDatabase
}

func openStore(t *testing.T) (db *store.Store, closeDatabase func()) {
	db, err := store.Open(t.Context(), store.Options{Database: filepath.Join(t.TempDir(), "mailq.db"), SizeLimit: 1 << 30})
	check(t, err)
	closeDatabase = sync.OnceFunc(func() { _ = db.Close() })
	t.Cleanup(closeDatabase)
	return db, closeDatabase
}

func runQueue(t *testing.T, db *store.Store, config queue.Config) *queue.EmailQueue {
	config.RetryMin, config.RetryMax, config.MaxAttempts, config.MaxAge = 10*time.Second, time.Hour, 25, 72*time.Hour
	config.Keep, config.Grace = queue.Retention{Bodies: 24 * time.Hour, History: 24 * time.Hour}, time.Minute
	q := queue.New(db, config, slog.New(slog.DiscardHandler))
	background(t, q.Run)
	return q
}

// background runs something until stop is called or the test ends.
func background(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func enqueue(t *testing.T, q *queue.EmailQueue, n int, d queue.Draft) {
	t.Helper()
	drafts := make([]queue.Draft, n)
	for i := range drafts {
		drafts[i] = d
	}
	_, err := q.Enqueue(t.Context(), queue.Request{Drafts: drafts})
	check(t, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
