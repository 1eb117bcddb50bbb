package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup copies a SQLite database, also one in use, to one new file. The copy starts paused, because the mail
// that waits in it may have gone out since. If files of the database are lost, it writes all else and then fails.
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

	lost, err := copyDatabase(ctx, database, partial.Name())
	if err != nil {
		return err
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), target); err != nil || len(lost) == 0 {
		return err
	}
	return fmt.Errorf("%s is written, but incomplete: %w", target, lostFiles(database, lost))
}

// copyDatabase fills an empty file with the rows of a database, and the bytes of the files that they name.
func copyDatabase(ctx context.Context, database, target string) (lost []string, err error) {
	source, d, err := open(database)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	version, err := schemaVersion(ctx, source, d)
	if err != nil {
		return nil, err
	}
	// While this read lasts, the server removes no file.
	hold, err := source.QueryContext(ctx, `SELECT name FROM sqlite_schema`)
	if err != nil {
		return nil, err
	}
	defer hold.Close()
	if !hold.Next() {
		return nil, cmp.Or(hold.Err(), errEmpty)
	}
	if _, err := source.ExecContext(ctx, `VACUUM INTO ?`, target); err != nil {
		return nil, err
	}
	copied, _, err := open(target)
	if err != nil {
		return nil, err
	}
	if version >= filesSince {
		lost, err = inlineFiles(d.query(ctx, copied, storedFiles), &fileFolder{database: database}, func(name string, data []byte) error {
			return commitDirectly(ctx, copied, d, func(tx *sql.Tx) error { return inlineFile(ctx, tx, d, name, data) }) // so that the log stays small
		})
	}
	if err == nil {
		err = markRestored(ctx, copied, d)
	}
	if err == nil { // the copy has no files, so it must not take the original's folder for its own
		_, err = copied.ExecContext(ctx, `DELETE FROM registers WHERE name = 'mark files'`)
	}
	return lost, errors.Join(err, copied.Close())
}

type storedFile struct {
	name string
	size int
}

const storedFiles = `SELECT p.file, coalesce(c.size, m.size - m.shared_size) FROM parts p
	LEFT JOIN contents c ON c.id = p.id LEFT JOIN messages m ON m.id = p.id WHERE p.file <> ''`

func scanFile(scan scanner, file *storedFile) error { return scan(&file.name, &file.size) }

// inlineFiles replaces each part that is a file with its bytes. A lost one gets none, and so is damaged in the copy too.
func inlineFiles(found rows, folder *fileFolder, inline func(name string, data []byte) error) (lost []string, err error) {
	files, err := collect(found, scanFile)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := folder.fill(make([]byte, 0, file.size), file.name)
		if err == nil {
			err = inline(file.name, data)
		}
		if err != nil {
			return nil, err
		}
		if len(data) != file.size {
			lost = append(lost, file.name)
		}
	}
	return lost, nil
}

func inlineFile(ctx context.Context, copied *sql.Tx, d dialect, name string, data []byte) error {
	var id int64
	var first int
	if err := d.query(ctx, copied, `DELETE FROM parts WHERE file <> '' AND file = ? RETURNING id, number`, name).one(&id, &first); err != nil {
		return err
	}
	for i, part := range compress(data) {
		if _, err := copied.ExecContext(ctx, d.translate(insertPart), id, first+i, part.block, ""); err != nil {
			return err
		}
	}
	return nil
}
