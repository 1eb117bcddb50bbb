package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"
	"time"
)

// maxRows bounds the rows in one statement, and with that the number of distinct prepared statements.
const maxRows = 32

// A txn is a writer's connection, and the transaction that it is in.
type txn struct {
	store       *Store
	writer      int // of this node's two
	conn        *sql.Conn
	connectedAt time.Time
	pooled      bool
	statements  map[string]statement

	ctx      context.Context
	now      time.Time
	inserts  []*insertion
	tallies  map[tallyKey]tally
	contents map[contentKey]ID // what holdContent has returned
}

type statement interface {
	ExecContext(ctx context.Context, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, args ...any) (*sql.Rows, error)
	Close() error
}

func newTxn(s *Store, writer int) *txn {
	return &txn{store: s, writer: writer, statements: map[string]statement{}, tallies: map[tallyKey]tally{}, contents: map[contentKey]ID{}}
}

// transact commits what work does, or none of it.
func (tx *txn) transact(work func() error) error {
	if !tx.store.Shared() {
		tx.store.committing.Lock()
		defer tx.store.committing.Unlock()
	}
	tx.ctx = context.Background()
	if timeout := tx.store.dialect.timeout; timeout > 0 {
		var cancel context.CancelFunc
		tx.ctx, cancel = context.WithTimeout(tx.ctx, timeout)
		defer cancel()
	}
	asked := time.Now()
	defer tx.store.noteStall(asked)
	if err := tx.begin(); err != nil {
		tx.disconnect()
		return err
	}
	tx.store.noteStall(asked)
	tx.now, tx.inserts = tx.store.Now(), nil
	clear(tx.tallies)
	clear(tx.contents)
	err := work()
	if err == nil {
		tx.store.log.expectCommit()
		if _, err = tx.exec("COMMIT"); err != nil && tx.store.Shared() {
			// It may have worked, with only the answer lost. Without a connection, no write of the group is repeated.
			tx.disconnect()
			return err
		}
	}
	if err != nil {
		// This fails harmlessly where the error has already ended the transaction.
		_, _ = tx.exec("ROLLBACK")
	}
	return err
}

func (tx *txn) begin() (err error) {
	if tx.connected() {
		if tx.beginOnConnection() == nil {
			return nil
		}
		tx.disconnect()
	}
	if tx.conn, err = tx.store.pool.Conn(tx.ctx); err != nil {
		return unavailable(err)
	}
	tx.connectedAt = time.Now()
	if tx.pooled = isPooled(tx.conn); !tx.pooled {
		if _, err := tx.conn.ExecContext(tx.ctx, tx.store.dialect.writerSettings); err != nil {
			return unavailable(err)
		}
	}
	if err := tx.fitLogToDisk(); err != nil {
		return err
	}
	if err := tx.beginOnConnection(); err != nil {
		return err
	}
	return tx.store.log.open()
}

func (tx *txn) beginOnConnection() error {
	begin := tx.store.dialect.begin
	if tx.pooled {
		begin = tx.store.dialect.beginPooled
	}
	_, err := tx.exec(begin)
	return err
}

func (tx *txn) connected() bool { return tx.conn != nil }

func (tx *txn) disconnect() {
	if !tx.connected() {
		return
	}
	tx.store.log.close()
	for _, statement := range tx.statements {
		_ = statement.Close()
	}
	clear(tx.statements)
	// Calling it bad closes the connection, and keeps its settings out of the pool.
	_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	tx.conn = nil
}

func (tx *txn) prepared(query string) (ready statement, err error) {
	if ready, ok := tx.statements[query]; ok {
		return ready, nil
	}
	if text := tx.store.dialect.translate(query); tx.pooled {
		ready = unprepared{tx.conn, text}
	} else if ready, err = tx.conn.PrepareContext(tx.ctx, text); err != nil {
		return nil, unavailable(err)
	}
	tx.statements[query] = ready
	return ready, nil
}

// exec returns how many rows it changed.
func (tx *txn) exec(query string, args ...any) (int, error) {
	statement, err := tx.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(tx.ctx, args...)
	if err != nil {
		return 0, unavailable(err)
	}
	changed, err := result.RowsAffected()
	return int(changed), unavailable(err)
}

func (tx *txn) query(query string, args ...any) rows {
	statement, err := tx.prepared(query)
	if err != nil {
		return rows{err: err}
	}
	found, err := statement.QueryContext(tx.ctx, args...) //nolint:rowserrcheck // rows.each does
	return rows{found, err}
}

// An insertion is the rows that wait to go into one table.
type insertion struct {
	into, onConflict string
	columns          int
	values           []any
}

// insert adds a row at the next flush.
func (tx *txn) insert(into string, row ...any) { tx.upsert(into, "", row...) }

func (tx *txn) upsert(into, onConflict string, row ...any) {
	for _, waiting := range tx.inserts {
		if waiting.into == into && waiting.onConflict == onConflict {
			waiting.values = append(waiting.values, row...)
			return
		}
	}
	tx.inserts = append(tx.inserts, &insertion{into, onConflict, len(row), row})
}

// flush writes the waiting rows, many to a statement.
func (tx *txn) flush() error {
	for _, waiting := range tx.inserts {
		row := "," + placeholders(waiting.columns)
		for values := range slices.Chunk(waiting.values, maxRows*waiting.columns) {
			list := strings.Repeat(row, len(values)/waiting.columns)[1:]
			if _, err := tx.exec("INSERT {or_abort} INTO "+waiting.into+" VALUES "+list+" "+waiting.onConflict, values...); err != nil {
				return err
			}
		}
	}
	tx.inserts = nil
	return nil
}
