package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup copies a SQLite database, also one in use, to a new file. The copy starts paused, because the mail
// that waits in it may have gone out since.
func Backup(ctx context.Context, database, target string) error {
	if IsPostgres(database) {
		return errors.New("the database is PostgreSQL: back it up with pg_dump")
	}
	if _, err := os.Stat(database); err != nil {
		return fmt.Errorf("no database to back up: %w", err)
	}
	if _, err := os.Lstat(target); err == nil {
		return fmt.Errorf("%s already exists: name a new file", target)
	}
	// Only a finished copy ever has the target's name.
	partial, err := os.CreateTemp(filepath.Dir(target), filepath.Base(target)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()

	if err := execOnFile(ctx, database, `VACUUM INTO ?`, partial.Name()); err != nil {
		return err
	}
	if err := MarkRestored(ctx, partial.Name()); err != nil {
		return err
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

func execOnFile(ctx context.Context, path, query string, args ...any) error {
	db, err := openSQLite(path)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, query, args...)
	return errors.Join(err, db.Close())
}
