package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"mailq/internal/store"
)

func TestMailThatBringsLostContentAgainMendsIt(t *testing.T) {
	n := openSQLite(t)
	content := noise(large)
	bring := func(n *node) {
		n.add(store.Draft{Shared: sharing(content)})
		ok(t, n.Sweep(t.Context(), store.Retention{}))
		equal(t, "the content is whole", n.hasContent("", content), true)
	}
	bring(n)
	file := n.files()
	bring(n)
	equal(t, "the file of sound content", n.files(), file)

	ok(t, os.WriteFile(file[0], make([]byte, large), 0o600))
	bring(n)
	equal(t, "files", len(n.files()), 1)

	ok(t, os.Remove(n.files()[0]))
	backup := filepath.Join(t.TempDir(), "copy.db")
	mentions(t, store.Backup(t.Context(), n.options.Database, backup), "incomplete")
	bring(n)
	bring(open(t, store.Options{Database: backup}))
}

func TestBackupAndCheckNameALostFileAndTheBackupHasTheRest(t *testing.T) {
	n := openSQLite(t)
	n.add(store.Draft{Payload: noise(large)})
	lost := n.files()[0]
	kept := n.add(store.Draft{Payload: noise(large + 1)})
	ok(t, store.Check(t.Context(), n.options.Database))

	for _, lose := range []func() error{func() error { return os.Truncate(lost, 10) }, func() error { return os.Remove(lost) }} {
		ok(t, lose())
		backup := filepath.Join(t.TempDir(), "copy.db")
		mentions(t, store.Check(t.Context(), n.options.Database), filepath.Base(lost))
		mentions(t, store.Backup(t.Context(), n.options.Database, backup), filepath.Base(lost))
		open(t, store.Options{Database: backup}).payloadIs(kept, noise(large+1))
	}
}
