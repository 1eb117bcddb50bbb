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

// migratedFile is the content of a new SQLite database.
var migratedFile []byte

// Run is m.Run for the TestMain of a package that uses this one.
func Run(m *testing.M) {
	var err error
	if migratedFile, err = migrateFile(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := dropSpares(); err != nil {
		log.Fatal(err)
	}
}

// Databases runs a test on each kind of database, in parallel.
func Databases(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	testenv.OnEach(t, SQLite, Postgres, test)
}

// SQLite returns the path of a database in a folder of its own.
func SQLite(t testing.TB) string {
	t.Helper()
	path := testenv.SQLite(t)
	testenv.Check(t, os.WriteFile(path, migratedFile, 0o600))
	return path
}

func migrateFile() ([]byte, error) {
	folder, err := os.MkdirTemp("", "mailq-storetest-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, "mailq.db")
	migrating := migrate(path)
	content, err := os.ReadFile(path)
	return content, errors.Join(migrating, err, os.RemoveAll(folder))
}

func migrate(database string) error {
	s, err := store.Open(context.Background(), store.Options{Database: database})
	if err != nil {
		return err
	}
	return s.Close()
}
