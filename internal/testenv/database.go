package testenv

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Databases runs a test on an empty database of each kind, in parallel. The value passed is one for MAILQ_DATABASE.
func Databases(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	OnEach(t, SQLite, Postgres, test)
}

// OnEach is Databases with other sources of them.
func OnEach(t *testing.T, sqlite, postgres func(testing.TB) string, test func(t *testing.T, database string)) {
	t.Helper()
	for name, database := range map[string]func(testing.TB) string{"sqlite": sqlite, "postgres": postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database(t))
		})
	}
}

// SQLite returns the path of a file that does not exist yet, in a folder of its own.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "mailq.db") }

// Postgres returns the URL of an empty database on the server in TEST_POSTGRES_URL, and drops it when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	database := CreatePostgres(t)
	t.Cleanup(func() { Check(t, DropPostgres(database)) })
	return database
}

// CreatePostgres is Postgres for a database that outlives the test.
func CreatePostgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("TEST_POSTGRES_URL")
	if server == "" {
		Missing(t, "TEST_POSTGRES_URL is not set; it takes a URL such as postgres://postgres@127.0.0.1:5432/postgres")
	}
	database, err := url.Parse(server)
	if err != nil || database.Scheme == "" {
		t.Fatal("TEST_POSTGRES_URL is not a postgres:// URL")
	}
	name := "mailq_test_" + strings.ToLower(rand.Text())
	Check(t, Execute(server, "CREATE DATABASE "+name))
	database.Path = "/" + name
	return database.String()
}

// DropPostgres undoes CreatePostgres, even if a killed process has left connections behind.
func DropPostgres(database string) error {
	config, err := pgx.ParseConfig(database)
	if err != nil {
		return err
	}
	return Execute(os.Getenv("TEST_POSTGRES_URL"), "DROP DATABASE "+config.Database+" WITH (FORCE)")
}

// Execute runs statements on a PostgreSQL database.
func Execute(database, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}
