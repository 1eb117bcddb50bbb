package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
)

var errEmpty = errors.New("the database holds nothing of mailq's")

// MarkRestored tells a database that it is an old copy, so the mail that waits in it may have gone out since:
// sending is paused, and that mail cannot be canceled. The database keeps its format.
func MarkRestored(ctx context.Context, database string) error {
	if !IsPostgres(database) {
		if _, err := os.Stat(database); err != nil {
			return err
		}
	}
	db, d, err := open(database)
	if err != nil {
		return err
	}
	return errors.Join(markRestored(ctx, db, d), db.Close())
}

func markRestored(ctx context.Context, db *sql.DB, d dialect) error {
	return commitDirectly(ctx, db, d, func(tx *sql.Tx) error { return pauseRestored(ctx, tx, d) })
}

func pauseRestored(ctx context.Context, tx *sql.Tx, d dialect) error {
	version, err := schemaVersion(ctx, tx, d)
	maybeSent := `maybe_sent = TRUE WHERE NOT maybe_sent`
	switch {
	case err != nil:
		return err
	case version == 0:
		return errEmpty
	case version < renamedIn:
		maybeSent = `token = 1`
	}
	_, err = tx.ExecContext(ctx, fmt.Sprintf(`UPDATE registers SET value = %d WHERE name = 'paused'; UPDATE jobs SET %s`, Restored, maybeSent))
	return unavailable(err)
}

// noticeCopy marks a PostgreSQL database that was loaded from a dump since a node last started on it.
func noticeCopy(ctx context.Context, tx *sql.Tx, d dialect) error {
	var isCopy bool
	err := d.query(ctx, tx, d.isCopy).one(&isCopy)
	if err == nil && isCopy {
		err = pauseRestored(ctx, tx, d)
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, d.noteOrigin)
	}
	return unavailable(err)
}
