package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies a SQLite database, also one in use, to one new file. The copy starts paused, because the mail
// that waits in it may have gone out since.
func Backup(ctx context.Context, database, target string) error {
	if IsPostgres(database) {
		return errors.New("the database is PostgreSQL: back it up with pg_dump")
	}
	database, err := filepath.EvalSymlinks(database)
	if err != nil {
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

	if err := copyDatabase(ctx, database, partial.Name()); err != nil {
		return err
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

// copyDatabase fills an empty file with the rows of a database, and the bytes of the files that they name.
func copyDatabase(ctx context.Context, database, target string) error {
	source, d, err := open(database)
	if err != nil {
		return err
	}
	defer source.Close()
	version, err := schemaVersion(ctx, source, d)
	if err != nil {
		return err
	}
	// While this read lasts, the server removes no file.
	hold, err := source.QueryContext(ctx, `SELECT name FROM sqlite_schema`)
	if err != nil {
		return err
	}
	defer hold.Close()
	if !hold.Next() {
		return cmp.Or(hold.Err(), errEmpty)
	}
	if _, err := source.ExecContext(ctx, `VACUUM INTO ?`, target); err != nil {
		return err
	}
	copied, _, err := open(target)
	if err != nil {
		return err
	}
	if version >= filesSince {
		err = takeInFiles(ctx, reader{copied, d}, &fileFolder{database: database})
	}
	if err == nil {
		err = markRestored(ctx, copied, d)
	}
	return errors.Join(err, copied.Close())
}

// takeInFiles replaces each part that is a file with its bytes.
func takeInFiles(ctx context.Context, copied reader, files *fileFolder) error {
	if err := files.check(ctx, copied); err != nil {
		return err
	}
	names, err := collect(copied.query(ctx, fileNames), func(scan scanner, name *string) error { return scan(name) })
	for _, name := range names {
		if err == nil {
			err = takeInFile(ctx, copied.pool, files.path(name))
		}
	}
	return err
}

func takeInFile(ctx context.Context, copied *sql.DB, path string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // one damaged message must not stop every backup
		return err
	}
	tx, err := copied.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var id int64
	var first int
	err = tx.QueryRowContext(ctx, `DELETE FROM parts WHERE file <> '' AND file = ? RETURNING id, number`, filepath.Base(path)).Scan(&id, &first)
	if err != nil {
		return err
	}
	for i, part := range compress(data) {
		if _, err := tx.ExecContext(ctx, insertPart, id, first+i, part.block, ""); err != nil {
			return err
		}
	}
	return tx.Commit()
}
