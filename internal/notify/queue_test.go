package notify

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

// emptyDatabase spares each test the migrations, which are slow under the race detector.
var emptyDatabase []byte

func TestMain(m *testing.M) {
	var err error
	if emptyDatabase, err = migratedDatabase(); err != nil {
		panic(err)
	}
	m.Run()
}

func migratedDatabase() ([]byte, error) {
	dir, err := os.MkdirTemp("", "notify")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "mailq.db")
	db, err := store.Open(context.Background(), store.Options{Database: path})
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// startQueue runs a real queue until the test ends. Inside synctest its clock is fake.
func startQueue(t *testing.T, config queue.Config) (q *queue.EmailQueue, closeDatabase func()) {
	db, closeDatabase := openStore(t)
	return runQueue(t, db, config), closeDatabase
}

func openStore(t *testing.T) (db *store.Store, closeDatabase func()) {
	path := testenv.SQLite(t)
	testenv.Check(t, os.WriteFile(path, emptyDatabase, 0o600))
	db, err := store.Open(t.Context(), store.Options{Database: path, SizeLimit: 1 << 30})
	testenv.Check(t, err)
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
	_, err := q.Enqueue(t.Context(), queue.Request{Drafts: slices.Repeat([]queue.Draft{d}, n)})
	testenv.Check(t, err)
}
