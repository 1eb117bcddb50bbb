// Package storetest gives tests databases that are already migrated, and hold no mail. Making a database costs more
// than most tests do. A test of migrations, or one that changes the schema, takes an empty one from testenv.
package storetest

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

// root holds all SQLite databases.
var root string

func migratedFile() string { return filepath.Join(root, "mailq.db") }

// Run is m.Run for the TestMain of a package that uses this one.
func Run(m *testing.M) {
	var err error
	if root, err = os.MkdirTemp(fastFolder(), "mailq-storetest-"); err != nil {
		log.Fatal(err)
	}
	if err = migrate(migratedFile()); err == nil {
		m.Run()
	}
	if err := errors.Join(err, dropSpares(), os.RemoveAll(root)); err != nil {
		log.Fatal(err)
	}
}

// Databases runs a test on each kind of database, in parallel.
func Databases(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	testenv.OnEach(t, SQLite, Postgres, test)
}

// SQLite returns the path of a database in a folder of its own, which may be in memory.
func SQLite(t testing.TB) string {
	t.Helper()
	if root == "" {
		t.Fatal("TestMain must call storetest.Run")
	}
	folder, err := os.MkdirTemp(root, "")
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, os.RemoveAll(folder)) })
	content, err := os.ReadFile(migratedFile())
	testenv.Check(t, err)
	path := filepath.Join(folder, "mailq.db")
	testenv.Check(t, os.WriteFile(path, content, 0o600))
	return path
}

func migrate(database string) error {
	s, err := store.Open(context.Background(), store.Options{Database: database})
	if err != nil {
		return err
	}
	return s.Close()
}
