package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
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

// A queryFunc lets a read run either in a writer's transaction (txn.query) or beside it (Store.queryWith).
type queryFunc = func(query string, args ...any) rows

func (s *Store) queryWith(ctx context.Context) queryFunc {
	return func(query string, args ...any) rows { return s.query(ctx, query, args...) }
}

// A querier is the pool, or a transaction on it.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (d dialect) query(ctx context.Context, db querier, query string, args ...any) rows {
	found, err := db.QueryContext(ctx, d.translate(query), args...) //nolint:rowserrcheck // each does
	return rows{found, err}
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

// scanValue is collect's read for a query with one column.
func scanValue[T any](scan scanner, into *T) error { return scan(into) }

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

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// onePage cuts down the rows of a query that asked for one more than limit, and reports whether there was that one.
// It reverses rows that were read backwards, so that every page is newest first.
func onePage[T any](rows []T, limit int, backwards bool) (page []T, more bool) {
	page = rows[:min(len(rows), limit)]
	if backwards {
		slices.Reverse(page)
	}
	return page, len(rows) > limit
}

// onlyRow returns the first row, or ErrNotFound.
func onlyRow[T any](rows []T, err error) (row T, _ error) {
	if err != nil {
		return row, err
	} else if len(rows) == 0 {
		return row, ErrNotFound
	}
	return rows[0], nil
}
