package store

import (
	"context"
	"database/sql"
)

// inTurn commits a change without a writer: before there is one, or from another command. It needs no second
// connection and leaves nothing on its own, so any pooler can carry it.
func inTurn(ctx context.Context, db *sql.DB, d dialect, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := takeTurn(ctx, tx, d); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	return unavailable(tx.Commit())
}

func takeTurn(ctx context.Context, tx *sql.Tx, d dialect) (err error) {
	if d.takeTurn != "" {
		_, err = tx.ExecContext(ctx, d.takeTurn)
	}
	return unavailable(err)
}
