package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3/database"
)

// Copied counts what Copy has copied.
type Copied struct {
	Messages, Waiting int
	// Lost names the files that were missing or damaged, and is nil if there were none. All else was copied.
	Lost error
}

// Copy fills an empty PostgreSQL database from a SQLite one that no mailq is using. It is one transaction, tables
// and all, so a copy that is cut off leaves the target empty. The source keeps its format. If mail waits in it, it is
// then paused like a backup, or that mail could go out from both.
func Copy(ctx context.Context, source, target string) (copied Copied, err error) {
	if IsPostgres(source) {
		return copied, errors.New("MAILQ_DATABASE is PostgreSQL already: it must name the SQLite file to copy from")
	} else if !IsPostgres(target) {
		return copied, errors.New("the target is not a URL such as postgres://user:password@host/name")
	} else if _, err := os.Stat(source); err != nil {
		return copied, fmt.Errorf("no database to copy: %w", err)
	}
	file, err := lockFile(source)
	if errors.Is(err, errInUse) {
		return copied, fmt.Errorf("a mailq is running on %s: stop it first", source)
	} else if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, file.unlock()) }()

	c := copier{files: &fileFolder{database: file.path}}
	if c.from.pool, c.from.dialect, err = open(file.path); err != nil {
		return copied, err
	}
	defer c.from.pool.Close()
	if copied, err = c.copyTo(ctx, target); err != nil || copied.Waiting == 0 {
		return copied, err
	}
	if err := markRestored(context.WithoutCancel(ctx), c.from.pool, c.from.dialect); err != nil {
		return copied, fmt.Errorf("the copy is complete, but %s could not be paused, so do not start mailq on it: %w", source, err)
	}
	return copied, nil
}

// A copier works within one transaction on the target.
type copier struct {
	from  reader
	files *fileFolder

	conn    *sql.Conn
	tx      *sql.Tx
	dialect dialect
}

func (c *copier) copyTo(ctx context.Context, target string) (copied Copied, err error) {
	version, err := schemaVersion(ctx, c.from.pool, c.from.dialect)
	if err == nil && version == 0 {
		err = errEmpty
	} else if err == nil && version >= filesSince {
		err = c.files.check(ctx, c.from)
	}
	if err != nil {
		return copied, err
	}
	var pool *sql.DB
	if pool, c.dialect, err = open(target); err != nil {
		return copied, err
	}
	defer pool.Close()
	if c.conn, err = pool.Conn(ctx); err != nil {
		return copied, err
	}
	defer c.conn.Close()
	// Not ctx, whose end would roll back beside a COPY that is still under way.
	if c.tx, err = c.conn.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return copied, err
	}
	defer func() { _ = c.tx.Rollback() }()
	if copied, err = c.fill(ctx, version); err != nil {
		return copied, fmt.Errorf("nothing was copied: %w", err)
	}
	return copied, c.tx.Commit()
}

// fill makes the tables of the source's format, copies their rows, and migrates on from there.
func (c *copier) fill(ctx context.Context, version int) (copied Copied, err error) {
	if err := c.claimTarget(ctx); err != nil {
		return copied, err
	}
	if err := c.migrate(ctx, 0, version); err != nil {
		return copied, err
	}
	tables, err := collect(c.from.query(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> ? ORDER BY rowid`,
		versionTable), scanValue[string])
	if err != nil {
		return copied, err
	}
	for i, table := range tables {
		if err := c.copyTable(ctx, table); err != nil {
			return copied, fmt.Errorf("the table %s: %w", table, err)
		}
		tables[i] = pgx.Identifier{table}.Sanitize()
	}
	// The planner needs statistics, for the migrations and for the first queries.
	if _, err := c.tx.ExecContext(ctx, `ANALYZE `+strings.Join(tables, ", ")); err != nil {
		return copied, err
	}
	if err := c.migrate(ctx, version, len(migrations(c.dialect))); err != nil {
		return copied, err
	}
	lost, err := inlineFiles(c.dialect.query(ctx, c.tx, storedFiles), c.files, func(name string, data []byte) error {
		return inlineFile(ctx, c.tx, c.dialect, name, data)
	})
	if err != nil {
		return copied, err
	} else if len(lost) > 0 {
		copied.Lost = lostFiles(c.files.database, lost)
	}
	err = c.dialect.query(ctx, c.tx, `SELECT (SELECT count(*) FROM messages), (SELECT count(*) FROM jobs) +
		(SELECT count(*) FROM bulk_jobs WHERE finished_at = 0)`).one(&copied.Messages, &copied.Waiting)
	return copied, err
}

// claimTarget fails unless the target is empty, and keeps nodes and other copies waiting until the commit.
func (c *copier) claimTarget(ctx context.Context) error {
	if err := lockDirect(ctx, c.tx, c.dialect); err != nil {
		return err
	}
	if _, err := c.tx.ExecContext(ctx, `SET LOCAL statement_timeout = 0`); err != nil {
		return err
	}
	var table string
	err := c.dialect.query(ctx, c.tx, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1 LIMIT 1`).one(&table)
	if err == nil {
		return fmt.Errorf("the target is not empty, since it has the table %s: create a new database, and start no mailq on it before the copy", table)
	}
	return unlessNotFound(err)
}

// migrate does goose's work by hand, since goose would commit each step.
func (c *copier) migrate(ctx context.Context, from, to int) error {
	versions, err := database.NewStore(c.dialect.goose, versionTable)
	if err == nil && from == 0 {
		err = errors.Join(versions.CreateVersionTable(ctx, c.tx), versions.Insert(ctx, c.tx, database.InsertRequest{}))
	}
	for _, migration := range migrations(c.dialect)[from:to] {
		if err == nil {
			err = migration.UpFnContext(ctx, c.tx)
		}
		if err == nil {
			err = versions.Insert(ctx, c.tx, database.InsertRequest{Version: migration.Version})
		}
	}
	return err
}

type column struct{ name, kind string }

// copyTable replaces the rows of a table, which a migration may have given some.
func (c *copier) copyTable(ctx context.Context, table string) error {
	quoted := pgx.Identifier{table}.Sanitize()
	columns, err := collect(c.dialect.query(ctx, c.tx, `SELECT attname, CAST(CAST(atttypid AS regtype) AS TEXT) FROM pg_attribute
		WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped`, quoted),
		func(scan scanner, c *column) error { return scan(&c.name, &c.kind) })
	if err != nil {
		return err
	} else if len(columns) == 0 {
		return errors.New("it is not one of mailq's: drop it, or move it to another file")
	}
	var names, selected []string
	row, into := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		// With its table, or SQLite would take the name of a column that it lacks for a string.
		names, selected, into[i] = append(names, column.name), append(selected, pgx.Identifier{table, column.name}.Sanitize()), &row[i]
	}
	if _, err := c.tx.ExecContext(ctx, `DELETE FROM `+quoted); err != nil {
		return err
	}
	found, err := c.from.pool.QueryContext(ctx, `SELECT `+strings.Join(selected, ", ")+` FROM `+quoted)
	if err != nil {
		return err
	}
	defer found.Close()
	next := pgx.CopyFromFunc(func() ([]any, error) {
		if !found.Next() {
			return nil, found.Err()
		}
		err := found.Scan(into...)
		for i, column := range columns {
			row[i] = column.forPostgres(row[i])
		}
		return row, err
	})
	return c.conn.Raw(func(raw any) error {
		_, err := raw.(*postgresConn).Conn.Conn().CopyFrom(ctx, pgx.Identifier{table}, names, next)
		return err
	})
}

// forPostgres converts a value of SQLite's, which has no booleans and takes any bytes as text.
func (c column) forPostgres(value any) any {
	switch value := value.(type) {
	case int64:
		if c.kind == "boolean" {
			return value != 0
		}
		if c.name == "leased_until" || c.name == "lease_until" { // on SQLite it may last until the next start
			return int64(0)
		}
	case string:
		if c.kind == "bytea" {
			return []byte(value)
		}
		return storable(value)
	case []byte:
		if value == nil { // it is empty, not NULL
			return []byte{}
		}
	}
	return value
}
