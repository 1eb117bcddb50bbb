// Package store is the queue's memory: all of mailq's SQL, written once for SQLite and PostgreSQL.
//
// Every change goes through a writer goroutine, which commits whatever is waiting in one transaction.
// Payloads, summaries and histories are bytes that the store does not read.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

var (
	// ErrNotFound means that there is no such message, or that it is another owner's.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable wraps every failure of the database itself.
	ErrUnavailable = errors.New("the database is unavailable")
)

// Options say where a Store lives.
type Options struct {
	// Database is a file name or a postgres:// URL.
	Database string
	// Routes are the sender domains whose jobs must be claimable apart from all others.
	Routes []string
	// Lease is how long a claim holds without renewal, where nodes share the database. Zero means 15 seconds.
	Lease time.Duration
	// SizeLimit is the most bytes that the database may hold, with its files. Zero is no limit.
	SizeLimit int64
	// NewRedactor is needed for erasure.
	NewRedactor NewRedactor
	// Clock is the time on SQLite. Nil means the system's.
	Clock func() time.Time
}

// Store is safe for use by many goroutines.
type Store struct {
	reader
	file        *sqliteFile // nil on PostgreSQL
	files       *fileFolder // likewise
	log         *logSyncer  // likewise
	clock       *clock
	ids         idSource
	newRedactor NewRedactor
	routes      []string
	lease       time.Duration
	meter       *meter
	freeing     freeing
	stalledAt   atomic.Pointer[time.Time]
	suppressed  suppressedSet
	index       searchIndex

	writes     *writeQueue
	accepts    *writeQueue
	closing    chan struct{}
	closed     chan struct{}
	committing lock // held by each transaction on SQLite, so that a checkpoint can step in between two
}

// Open connects, migrates and starts the writer.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{
		routes:      options.Routes,
		clock:       newClock(options.Clock),
		newRedactor: options.NewRedactor,
		meter:       newMeter(options),
		freeing:     freeing{lock: newLock()},
		committing:  newLock(),
		suppressed:  suppressedSet{behind: make(chan struct{}, 1)},
		closing:     make(chan struct{}),
		closed:      make(chan struct{}),
	}
	s.stalledAt.Store(&time.Time{})
	if err := s.connect(options); err != nil {
		return nil, err
	}
	s.index.start(s.dialect)
	s.startWriters()
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) connect(options Options) (err error) {
	if IsPostgres(options.Database) {
		s.lease = options.Lease
		if s.lease == 0 {
			s.lease = defaultLease
		}
	} else if s.file, err = lockFile(options.Database); err != nil {
		return err
	} else {
		s.files, s.log = &fileFolder{database: s.file.path}, &logSyncer{path: s.file.path + "-wal"}
	}
	if s.pool, s.dialect, err = open(options.Database); err != nil {
		return errors.Join(err, s.file.unlock())
	}
	return nil
}

func (s *Store) start(ctx context.Context) (err error) {
	if !s.Shared() {
		// After a failed fsync, part of the log may be in the kernel's cache alone. A full disk must not stop the start.
		_, _ = s.pool.ExecContext(ctx, `PRAGMA wal_checkpoint`)
	}
	if err := prepare(ctx, s.pool, s.dialect); err != nil {
		return err
	}
	if err := s.files.check(ctx, s.reader); err != nil {
		return err
	}
	if _, err := s.Poll(ctx); err != nil { // sets the clock
		return err
	}
	if s.suppressed.key, err = s.Secret(ctx, "suppressions"); err != nil {
		return err
	}
	if err := s.adoptFiles(ctx); err != nil {
		return err
	}
	if err := s.measure(ctx, true); err != nil {
		return err
	}
	return s.change(func(tx *txn) error {
		if err := s.ids.start(tx); err != nil {
			return err
		}
		if !s.Shared() {
			// This process holds the file's lock, so whoever held a lease is gone.
			if _, err := tx.exec(`UPDATE jobs SET leased_until = 0 WHERE leased_until <> 0`); err != nil {
				return err
			}
		}
		return tx.reroute()
	})
}

// Close waits for the commit in progress. Later writes fail.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return errors.Join(s.pool.Close(), s.file.unlock())
}

// query shows nothing that a power cut could take back.
func (s *Store) query(ctx context.Context, query string, args ...any) rows {
	answer := s.reader.query(ctx, query, args...)
	if answer.err == nil {
		if answer.err = s.log.await(ctx); answer.err != nil {
			_ = answer.found.Close()
		}
	}
	return answer
}

// Shared reports whether other nodes may be using the same database.
func (s *Store) Shared() bool { return s.file == nil }

// Inspect checks that Open would work, and describes the database. It changes nothing, and is safe beside a
// running server.
func Inspect(ctx context.Context, database string) (string, error) {
	if !IsPostgres(database) {
		exists, err := checkFile(database)
		if err != nil || !exists {
			return "SQLite, to be created as " + database, err
		}
	}
	db, dialect, err := open(database)
	if err != nil {
		return "", err
	}
	defer db.Close()
	version, err := schemaVersion(ctx, db, dialect)
	return fmt.Sprintf("%s, format version %d", dialect.name, version), err
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
