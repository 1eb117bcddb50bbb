package store_test

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

func TestANewerFormatIsRefused(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.close()
		_, _, err := n.Accept(store.Acceptance{Drafts: drafts(1)})
		fails(t, err, store.ErrUnavailable)
		_, err = n.direct().Exec(`INSERT INTO mailq_format (version_id, is_applied) VALUES (999, true)`)
		ok(t, err)

		_, err = store.Open(t.Context(), n.options)
		mentions(t, err, "format version 999")
		_, err = store.Inspect(t.Context(), n.options.Database)
		mentions(t, err, "upgrade mailq")
	})
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	options, nodes := store.Options{Database: testenv.Postgres(t)}, make([]*node, 4)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() {
			nodes[i] = open(t, options)
			nodes[i].addAll(drafts(50))
		})
	}
	starting.Wait()
	if t.Failed() {
		return
	}
	equal(t, "messages", len(nodes[0].list(store.Filter{})), 200)
	var repeats int
	ok(t, nodes[0].direct().QueryRow(`SELECT count(*) - count(DISTINCT version_id) FROM mailq_format`).Scan(&repeats))
	equal(t, "migrations that ran again", repeats, 0)
}

func TestASQLiteFileIsPrivateAndHasOneUser(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "odd name?#%.db")})
	_, err := store.Open(t.Context(), n.options)
	mentions(t, err, "in use by another mailq")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(n.options.Database + suffix)
		ok(t, err)
		if runtime.GOOS != "windows" {
			equal(t, "the mode of "+info.Name(), info.Mode().Perm(), 0o600)
		}
	}
}
