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
		"busy_timeout(5000)", "page_size(8192)", "synchronous(FULL)", "fullfsync(ON)",
		"secure_delete(ON)", "temp_store(MEMORY)", "journal_size_limit(33554432)",
	}}
	name := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	return sql.Open("sqlite", "file:"+name.EscapedPath()+"?"+pragmas.Encode())
}

// A sqliteFile is a database file that this process alone may send from.
type sqliteFile struct {
	path string
	lock *flock.Flock
}

func lockFile(path string) (*sqliteFile, error) {
	if _, err := checkFile(path); err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of this one. An existing file is never opened here, since closing
	// it would drop the locks that SQLite holds on it in this process.
	if created, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = created.Close()
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another mailq: to run several, use PostgreSQL", path)
	}
	return &sqliteFile{path, lock}, err
}

func (f *sqliteFile) unlock() error {
	if f == nil {
		return nil
	}
	return f.lock.Close()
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

// ErrDiskFull stops accepts early, so that the outcomes of what was accepted can still be recorded.
var ErrDiskFull = fmt.Errorf("%w: its disk is nearly full", ErrUnavailable)

var errDiskFull = ErrDiskFull

const (
	// reserve is the disk space that accepts leave alone, or a third of a smaller disk: the log has to grow, and
	// its pages have to fit in the file.
	reserve = 64 << 20
	// outcomeSize is what they leave on top of that for each unsent message.
	outcomeSize = 512
)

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
		return err
	}
	return nil
}

// plenty is so much free space that no accept can endanger the reserve.
const plenty = 1 << 30

// scarceSpace measures a database's disk, and reports whether accepts have to mind it. Not every file system can say.
func scarceSpace(database string) (free, total int64, scarce bool) {
	free, total, err := diskSpace(filepath.Dir(database))
	return free, total, err == nil && total > 0 && free <= plenty
}

// spaceForAccepts is how many more bytes of payload the database may take.
func (tx *txn) spaceForAccepts() (int64, error) {
	if tx.store.Shared() {
		return plenty, nil
	}
	free, total, scarce := scarceSpace(tx.store.file.path)
	if !scarce {
		return plenty, nil
	}
	var reusable, waiting int64
	err := tx.query(`SELECT freelist_count * page_size, (SELECT coalesce(sum(amount), 0) FROM tallies WHERE scope = ? AND minute = 0 AND status = ?)
		FROM pragma_freelist_count, pragma_page_size`, string(Mail), string(unsent)).one(&reusable, &waiting)
	// A payload is written twice: to the log, then to the file.
	return min(free, (free+reusable-min(reserve, total/3)-waiting*outcomeSize)/2), err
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
