package store

import (
	"context"
	"database/sql"
)

// commitDirectly commits a change without a writer goroutine: before there is one, or from another command. It uses one
// connection and leaves no state on it, so it works through any pooler.
func commitDirectly(ctx context.Context, db *sql.DB, d dialect, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := lockDirect(ctx, tx, d); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	return unavailable(tx.Commit())
}

// lockDirect waits until no other such transaction is open, on any node. SQLite needs no lock for that.
func lockDirect(ctx context.Context, tx *sql.Tx, d dialect) (err error) {
	if d.lockDirect != "" {
		_, err = tx.ExecContext(ctx, d.lockDirect)
	}
	return unavailable(err)
}
