package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"
)

// The files are applied in the order of their names; a format version is how many a database has had.
// Nodes check the version only as they start. So a migration that running nodes would misread must make their queries
// fail, as the fourth does by renaming columns.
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
			if err := cmp.Or(lockDirect(ctx, tx, d), stillAt(ctx, tx, d, i)); err != nil {
				return err
			}
			script, _ := migrationFiles.ReadFile("migrations/" + file.Name())
			_, err := tx.ExecContext(ctx, d.words.Replace(string(script)))
			return err
		}
		all = append(all, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: up}, nil))
	}
	return all
}

// stillAt fails if another node has migrated the database past a version.
func stillAt(ctx context.Context, db querier, d dialect, version int) error {
	now, err := schemaVersion(ctx, db, d)
	if err == nil && now != version {
		return errOvertaken
	}
	return err
}

var errOvertaken = errors.New("another node has migrated the database meanwhile")

// prepare brings a database to the newest format, and pauses it if it turns out to be a restored copy.
func prepare(ctx context.Context, db *sql.DB, d dialect) error {
	if d.lockDirect == "" {
		return migrate(ctx, db, d)
	}
	// Nodes that start together take turns at each step, and one that is overtaken goes on from where the others are.
	err := errOvertaken
	for errors.Is(err, errOvertaken) {
		if err = finishSends(ctx, db, d); err == nil {
			err = migrate(ctx, db, d)
		}
	}
	if err == nil {
		err = commitDirectly(ctx, db, d, func(tx *sql.Tx) error { return noticeCopy(ctx, tx, d) })
	}
	// This also ends the pause of a node that was killed while it migrated.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, unpaused := db.ExecContext(ending, swapPause(upgrading, Running))
	return cmp.Or(err, unavailable(unpaused))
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
	lease := "leased_until"
	if version < renamedIn {
		lease = "lease_until"
	}
	for start, first := time.Now(), true; time.Since(start) < longestSends; first = false {
		// Another node that starts, or fails to, may have ended the pause.
		justPaused, err := pauseToUpgrade(ctx, db, d, version)
		if err != nil {
			return err
		}
		var held bool
		err = d.query(ctx, db, `SELECT count(*) > 0 FROM jobs WHERE lane = ? AND `+lease+` > (SELECT `+d.now+`)`, string(Mail)).one(&held)
		if err != nil {
			return cmp.Or(stillAt(ctx, db, d, version), err)
		}
		if !held && !justPaused && !first {
			break
		}
		time.Sleep(100 * time.Millisecond) // also lets a claim that began before the pause commit
	}
	return nil
}

func pauseToUpgrade(ctx context.Context, db *sql.DB, d dialect, version int) (wasRunning bool, err error) {
	err = commitDirectly(ctx, db, d, func(tx *sql.Tx) error {
		if err := stillAt(ctx, tx, d, version); err != nil {
			return err
		}
		err := d.query(ctx, tx, swapPause(Running, upgrading)+` RETURNING TRUE`).one(&wasRunning)
		return unlessNotFound(err)
	})
	return wasRunning, err
}

func swapPause(from, to Pause) string {
	return fmt.Sprintf(`UPDATE registers SET value = %d WHERE name = 'paused' AND value = %d`, to, from)
}

// schemaVersion reads the database's format version, and refuses one that this binary does not know.
func schemaVersion(ctx context.Context, db querier, d dialect) (version int, err error) {
	var migrated bool
	if err := d.query(ctx, db, d.hasTable, versionTable).one(&migrated); err != nil || !migrated {
		return 0, err
	}
	if err := d.query(ctx, db, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).one(&version); err != nil {
		return 0, err
	}
	if known := len(migrations(d)); version > known {
		return version, fmt.Errorf("the database has format version %d, but this mailq knows only up to %d: upgrade mailq", version, known)
	}
	return version, nil
}
