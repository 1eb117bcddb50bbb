package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// A reader runs queries outside the writer, on the connection pool.
type reader struct {
	pool    *sql.DB
	dialect dialect
}

func (r reader) query(ctx context.Context, query string, args ...any) rows {
	return r.dialect.query(ctx, r.pool, query, args...)
}

// A querier is the pool, or a transaction on it.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (d dialect) query(ctx context.Context, db querier, query string, args ...any) rows {
	found, err := db.QueryContext(ctx, d.translate(query), args...) //nolint:rowserrcheck // each does
	return rows{found, err}
}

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

// rows is a query's answer, or its failure.
type rows struct {
	found *sql.Rows
	err   error
}

// scanner is sql.Rows.Scan.
type scanner func(into ...any) error

func (r rows) each(read func(scan scanner) error) error {
	if r.err != nil {
		return unavailable(r.err)
	}
	defer r.found.Close()
	for r.found.Next() {
		if err := read(r.found.Scan); err != nil {
			return unavailable(err)
		}
	}
	return unavailable(r.found.Err())
}

// one reads the only row, or returns ErrNotFound.
func (r rows) one(into ...any) error {
	found := false
	err := r.each(func(scan scanner) error {
		found = true
		return scan(into...)
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

// collect reads each row into a T.
func collect[T any](r rows, read func(scan scanner, into *T) error) ([]T, error) {
	var all []T
	err := r.each(func(scan scanner) error {
		all = append(all, *new(T))
		return read(scan, &all[len(all)-1])
	})
	return all, err
}

func (r rows) ids() ([]ID, error) {
	return collect(r, func(scan scanner, id *ID) error { return scan((*int64)(id)) })
}

// placeholders is "(?,?,…)" for n values.
func placeholders(n int) string { return "(" + strings.Repeat(",?", n)[1:] + ")" }

// idList is the one argument of {in_list}, which keeps a query's text the same however many ids there are.
func idList(ids []ID) string {
	list := []byte{'{'}
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, int64(id), 10)
	}
	return string(list) + "}"
}

func idArgs(ids []ID) []any {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = int64(id)
	}
	return args
}
