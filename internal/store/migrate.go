package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"
)

// The files are applied in the order of their names; a format version is how many a database has had.
// Nodes check it only as they start. So a format that running nodes would misread must stop them, as the fourth does.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const (
	versionTable = "mailq_format"
	// renamedIn is the format that gave the columns of jobs their present names.
	renamedIn = 4
	// filesSince is the first format in which a part may be a file.
	filesSince = 5
)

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

// prepare brings a database to the newest format, and pauses it if it turns out to be a restored copy.
func prepare(ctx context.Context, db *sql.DB, d dialect) error {
	if d.migrationLock == "" {
		return migrate(ctx, db, d)
	}
	// Nodes that start together take turns, and all but the first find nothing to do.
	turn, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = turn.Rollback() }()
	if _, err := turn.ExecContext(ctx, d.migrationLock); err != nil {
		return unavailable(err)
	}
	err = finishSends(ctx, db, d)
	if err == nil {
		err = migrate(ctx, db, d)
	}
	if err == nil {
		err = noticeCopy(ctx, db, d)
	}
	// This also ends the pause of a node that was killed while it migrated.
	return cmp.Or(err, swapPause(context.WithoutCancel(ctx), db, upgrading, Running))
}

// migrate gives each migration a transaction, so a kill leaves the database in one format or the next.
func migrate(ctx context.Context, db *sql.DB, d dialect) error {
	if _, err := schemaVersion(ctx, db, d); err != nil {
		return err
	}
	provider, err := goose.NewProvider(d.goose, db, nil,
		goose.WithTableName(versionTable), goose.WithGoMigrations(migrations(d)...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	for again := 0; isDeadlock(err) && again < maxDeadlocks; again++ { // with a node that is still running
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}

// longestSends is how long a migration waits for other nodes: past a stop's grace, and past a dead node's leases.
const longestSends = 30 * time.Second

// finishSends pauses the mail before a migration, and waits for what other nodes hold. Afterwards they may be
// unable to record an outcome, and the message would go twice.
func finishSends(ctx context.Context, db *sql.DB, d dialect) error {
	version, err := schemaVersion(ctx, db, d)
	if err != nil || version == 0 || version == len(migrations(d)) {
		return err
	}
	if err := swapPause(ctx, db, Running, upgrading); err != nil {
		return err
	}
	lease := "leased_until"
	if version < renamedIn {
		lease = "lease_until"
	}
	held := true
	for start := time.Now(); held && err == nil && time.Since(start) < longestSends; {
		time.Sleep(100 * time.Millisecond) // also lets a claim that began before the pause commit
		err = reader{db, d}.query(ctx, `SELECT count(*) > 0 FROM jobs WHERE lane = ? AND `+lease+` > (SELECT `+d.now+`)`, string(Mail)).one(&held)
	}
	return err
}

func swapPause(ctx context.Context, db *sql.DB, from, to Pause) error {
	_, err := db.ExecContext(ctx, fmt.Sprintf(`UPDATE registers SET value = %d WHERE name = 'paused' AND value = %d`, to, from))
	return unavailable(err)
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
