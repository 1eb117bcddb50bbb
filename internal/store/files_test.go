package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

const large = 2 << 20

func openSQLite(t *testing.T) *node {
	t.Parallel()
	return open(t, store.Options{Database: storetest.SQLite(t)})
}

func (n *node) folder() string { return n.options.Database + "-files" }

func (n *node) files() []string {
	paths, err := filepath.Glob(filepath.Join(n.folder(), "*"))
	ok(n.t, err)
	return paths
}

func (n *node) payloadIs(id store.ID, want []byte) {
	n.t.Helper()
	payload, err := n.Payload(n.t.Context(), id)
	ok(n.t, err)
	equal(n.t, "the payload is whole", bytes.Equal(payload, want), true)
}

func TestLargeDataIsInPrivateFilesThatGoWithTheirMessage(t *testing.T) {
	n := openSQLite(t)
	for name, remove := range map[string]func() error{
		"swept":   func() error { return n.Sweep(t.Context(), store.Retention{Dead: 1}) },
		"deleted": func() error { _, err := n.DeleteDead(t.Context(), store.Filter{}); return err },
		"erased":  func() error { _, err := n.Erase(t.Context(), "ana@example.org"); return err },
	} {
		draft := store.Draft{Payload: noise(large), Shared: sharing(noise(large + 1))}
		id := n.addWith(draft, store.Settlement{Status: store.Failed})
		n.addWith(store.Draft{Shared: draft.Shared}, store.Settlement{Status: store.Failed})
		equal(t, "files", len(n.files()), 2)
		ok(t, n.Sweep(t.Context(), store.Retention{}))
		n.payloadIs(id, draft.Payload)
		equal(t, "the content is there", n.hasContent("", noise(large+1)), true)
		for path, mode := range map[string]os.FileMode{n.folder(): 0o700, n.files()[0]: 0o600} {
			info, err := os.Stat(path)
			if ok(t, err); runtime.GOOS != "windows" {
				equal(t, "the mode of "+path, info.Mode().Perm(), mode)
			}
		}
		ok(t, remove())
		equal(t, "files when "+name, len(n.files()), 0)
	}
}

func TestNoFileStaysForARefusalARepeatOrACrash(t *testing.T) {
	n := openSQLite(t)
	a := store.Acceptance{Drafts: []store.Draft{filled(store.Draft{Payload: noise(large)})}, Once: store.NewOnce("app", "key", []byte("request")), Limits: store.Limits{Limit: 1}}
	first, _, err := n.Accept(a)
	ok(t, err)
	_, _, err = n.Accept(a)
	ok(t, err)
	a.Once = nil
	_, _, err = n.Accept(a)
	fails(t, err, store.ErrFull)
	equal(t, "files", len(n.files()), 1)

	ok(t, os.WriteFile(filepath.Join(n.folder(), "UNCOMMITTED"), nil, 0o600))
	n = n.reopen()
	ok(t, n.Sweep(t.Context(), store.Retention{}))
	equal(t, "files after a sweep", len(n.files()), 1)
	n.payloadIs(first.IDs[0], noise(large))
}

func TestALostFileFailsItsOwnMessageAndALostFolderStopsTheStart(t *testing.T) {
	n := openSQLite(t)
	id := n.add(store.Draft{Payload: noise(large)})
	n.close()
	ok(t, os.RemoveAll(n.folder()))
	_, err := store.Open(t.Context(), n.options)
	mentions(t, err, "move it with the database")
	mentions(t, store.Backup(t.Context(), n.options.Database, n.options.Database+".copy"), "move it with the database")

	ok(t, os.Mkdir(n.folder(), 0o700))
	_, err = open(t, n.options).Payload(t.Context(), id)
	equal(t, "the error", err.Error(), "a part of it is damaged or missing in the database")
}

func TestLargeDataGoesInTheDatabaseWhereNoFileCanBeWritten(t *testing.T) {
	n := openSQLite(t)
	ok(t, os.WriteFile(n.folder(), nil, 0o600))
	n.payloadIs(n.add(store.Draft{Payload: noise(large)}), noise(large))
}

func TestABackupIsOneWholeFileThoughLargeMailComesAndGoes(t *testing.T) {
	n := openSQLite(t)
	payload, shared := noise(large), noise(large+1)
	for range 4 { // these come first in the backup, and give the others time to go
		n.add(store.Draft{Payload: payload, Shared: sharing(shared)})
	}
	done := make(chan struct{})
	var others sync.WaitGroup
	defer others.Wait()
	defer close(done)
	for range 2 {
		others.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					job := n.hold(store.Draft{Payload: payload})
					ok(t, n.Sweep(t.Context(), store.Retention{History: time.Hour}))
					n.payloadIs(job.ID, payload)
					n.settle(store.Settlement{Job: job, Status: store.Sent})
				}
			}
		})
	}
	for range 3 {
		folder := t.TempDir()
		ok(t, store.Backup(t.Context(), n.options.Database, filepath.Join(folder, "copy.db")))
		entries, err := os.ReadDir(folder)
		ok(t, err)
		equal(t, "files in the backup", len(entries), 1)
		restored := open(t, store.Options{Database: filepath.Join(folder, "copy.db")})
		queued := restored.find(store.Filter{Status: store.Queued})
		equal(t, "it has the first four", len(queued) >= 4, true)
		for _, id := range queued {
			restored.payloadIs(id, payload)
		}
		equal(t, "the shared content is there", restored.hasContent("", shared), true)
	}
}

func TestAnotherDatabaseDoesNotStartBesideTheFiles(t *testing.T) {
	n := openSQLite(t)
	id, path := n.add(store.Draft{Payload: noise(large)}), n.options.Database
	n.close()
	open(t, store.Options{Database: path + ".other"}).close()
	ok(t, os.Rename(path, path+".aside"))
	refused := func() {
		t.Helper()
		_, err := store.Open(t.Context(), n.options)
		mentions(t, err, "of another database")
	}
	refused()
	refused()
	ok(t, os.Rename(path+".other", path))
	refused()
	ok(t, os.Rename(path+".aside", path))
	open(t, n.options).payloadIs(id, noise(large))
}

func TestAnAlteredFileIsDamaged(t *testing.T) {
	n := openSQLite(t)
	altered := noise(large)
	id := n.add(store.Draft{Payload: noise(large)})
	clear(altered[4096:8192])
	ok(t, os.WriteFile(n.files()[0], altered, 0o600))
	_, err := n.Payload(t.Context(), id)
	mentions(t, err, "damaged")
}

func TestCachedContentAddsNothingToASize(t *testing.T) {
	n := openSQLite(t)
	draft := store.Draft{Payload: []byte("variables"), Shared: sharing(noise(320 << 10))}
	draft.Shared[0].Cached = true
	job := n.hold(draft)
	equal(t, "the size", job.Size, len(draft.Payload))
	n.payloadIs(job.ID, draft.Payload)
	equal(t, "the content is there", n.hasContent("", noise(320<<10)), true)
}
