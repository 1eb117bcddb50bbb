package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

func openSQLite(path string) (*sql.DB, error) {
	// As durable as fsync, and cheaper, on the systems that have it.
	_, _ = sqlite.Fdatasync(true)
	pragmas := url.Values{"_journal_mode": {"WAL"}, "_pragma": {
		"busy_timeout(5000)", "synchronous(FULL)", "fullfsync(ON)",
		"secure_delete(ON)", "temp_store(MEMORY)", "journal_size_limit(33554432)",
	}}
	name := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	return sql.Open("sqlite", "file:"+name.EscapedPath()+"?"+pragmas.Encode())
}

// A sqliteFile is a database file that this process alone may send from. Every release and system heeds the lock
// file, but that can be deleted, so the database itself is locked too.
type sqliteFile struct {
	path     string
	lock     *flock.Flock
	database *os.File
}

var errInUse = errors.New("it is in use by another mailq: to run several, use PostgreSQL")

func lockFile(path string) (*sqliteFile, error) {
	if _, err := checkFile(path); err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of this one. An existing file is not opened before it is ours, since
	// closing it would drop the locks that SQLite holds on it in this process.
	if created, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = created.Close()
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	f := &sqliteFile{path: path, lock: flock.New(path + ".lock")}
	locked, err := f.lock.TryLock()
	if locked {
		f.database, err = lockDatabase(path)
	} else if err == nil {
		err = errInUse
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), f.unlock())
	}
	return f, nil
}

// unlock must follow the closing of SQLite's connections.
func (f *sqliteFile) unlock() (err error) {
	if f == nil {
		return nil
	}
	if f.database != nil {
		err = f.database.Close()
	}
	return errors.Join(err, f.lock.Close())
}

// checkFile reports whether the database exists, and fails if SQLite could not write its files beside it.
func checkFile(path string) (exists bool, err error) {
	folder := filepath.Dir(path)
	probe, err := os.CreateTemp(folder, ".mailq-*")
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		return false, fmt.Errorf("cannot write in the folder %s: %w", folder, cause.Err)
	}
	_ = errors.Join(probe.Close(), os.Remove(probe.Name()))
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return false, fmt.Errorf("%s is a folder: name a file in it, such as %s", path, filepath.Join(path, "mailq.db"))
	}
	return err == nil, nil
}

// fitLogToDisk keeps the log within a quarter of a small disk's reserve. A log that fills its disk before it is
// due for a checkpoint never gets one.
func (tx *txn) fitLogToDisk() error {
	if tx.store.Shared() {
		return nil
	}
	if _, total, _ := diskSpace(filepath.Dir(tx.store.file.path)); total > 0 && total/3 < reserve {
		var pageSize int64
		if err := tx.query(`PRAGMA page_size`).one(&pageSize); err != nil {
			return err
		}
		_, err := tx.exec(fmt.Sprintf(`PRAGMA wal_autocheckpoint = %d`, max(total/3/4/pageSize, 1)))
		if err != nil {
			return err
		}
		// What one large commit has added to the log goes back to the disk.
		return tx.query(fmt.Sprintf(`PRAGMA journal_size_limit = %d`, total/3/3)).one(new(int64))
	}
	return nil
}

// truncateLog empties the write-ahead log, where deleted rows would otherwise linger.
func (s *Store) truncateLog(ctx context.Context) error {
	if s.Shared() {
		return nil
	}
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return unavailable(err)
	}
	defer conn.Close()
	// A long read holds the log in place. Wait for it between commits, never during one.
	if _, err := conn.ExecContext(ctx, `PRAGMA busy_timeout = 20`); err != nil {
		return unavailable(err)
	}
	defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), `PRAGMA busy_timeout = 5000`) }()
	for range 100 {
		var busy, pages, moved int
		s.committing.Lock()
		err := conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved)
		s.committing.Unlock()
		if err != nil || busy == 0 {
			return unavailable(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return unavailable(errors.New("a long read, such as a backup, still holds deleted rows in the log"))
}
