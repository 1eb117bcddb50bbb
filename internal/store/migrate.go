package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/pressly/goose/v3"
)

// The files are applied in the order of their names; a format version is how many a database has had.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const versionTable = "mailq_format"

func migrations(d dialect) []*goose.Migration {
	files, _ := migrationFiles.ReadDir("migrations") // embedded, so it cannot fail
	var all []*goose.Migration
	for i, file := range files {
		up := func(ctx context.Context, tx *sql.Tx) error {
			script, _ := migrationFiles.ReadFile("migrations/" + file.Name())
			_, err := tx.ExecContext(ctx, d.words.Replace(string(script)))
			return err
		}
		all = append(all, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: up}, nil))
	}
	return all
}

func migrate(ctx context.Context, db *sql.DB, d dialect) error {
	if d.migrationLock != "" {
		// Nodes that start together take turns, and all but the first find nothing to do.
		turn, err := db.BeginTx(ctx, nil)
		if err != nil {
			return unavailable(err)
		}
		defer func() { _ = turn.Rollback() }()
		if _, err := turn.ExecContext(ctx, d.migrationLock); err != nil {
			return unavailable(err)
		}
	}
	if _, err := schemaVersion(ctx, db, d); err != nil {
		return err
	}
	provider, err := goose.NewProvider(d.goose, db, nil,
		goose.WithTableName(versionTable), goose.WithGoMigrations(migrations(d)...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}

// schemaVersion reads the database's format version, and refuses one that this binary does not know.
func schemaVersion(ctx context.Context, db *sql.DB, d dialect) (version int, err error) {
	r := reader{db, d}
	var migrated bool
	if err := r.query(ctx, d.hasTable, versionTable).one(&migrated); err != nil || !migrated {
		return 0, err
	}
	if err := r.query(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).one(&version); err != nil {
		return 0, err
	}
	if known := len(migrations(d)); version > known {
		return version, fmt.Errorf("the database has format version %d, but this mailq knows only up to %d: upgrade mailq", version, known)
	}
	return version, nil
}
