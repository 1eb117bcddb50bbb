package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

func hasCode(err error, code string) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code == code
}

func isDeadlock(err error) bool { return hasCode(err, "40P01") }

func isReadOnly(err error) bool { return hasCode(err, "25006") }

func openPostgres(url string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx's own message quotes the URL, and cannot always find the password in a broken one.
		return nil, errors.New("not a valid PostgreSQL URL: check its options, and percent-encode the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	c, survives := &postgresConnector{}, config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, refusal *pgconn.PgError) bool {
		if isReadOnly(refusal) {
			c.refusals.Add(1)
			return false
		}
		return survives(conn, refusal)
	}
	neverPing := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }) // ResetSession makes a stricter check
	c.Connector = stdlib.GetConnector(*config, neverPing)
	// This mode sends a statement's text each time, so it needs nothing of the server connection that it gets.
	config.DefaultQueryExecMode, config.DescriptionCacheCapacity = pgx.QueryExecModeCacheDescribe, max(config.DescriptionCacheCapacity, 512)
	c.pooled = stdlib.GetConnector(*config, neverPing)
	return sql.OpenDB(c), nil
}

// A postgresConnector makes connections to a server that takes writes, each in the mode that its path allows.
type postgresConnector struct {
	driver.Connector
	pooled   driver.Connector
	refusals atomic.Int64 // of writes, by a server that has become read-only
}

// Connect detects a pooler such as PgBouncer, and then connects again in the mode for one. A pooler announces a made-up
// process id, which differs from the server's.
func (c *postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.connect(ctx, c.Connector)
	if err != nil {
		return nil, err
	}
	var pid int64
	session := conn.Conn.Conn()
	err = session.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
	if err == nil && pid == int64(session.PgConn().PID()) {
		return conn, nil
	}
	if _ = conn.Close(); err != nil {
		return nil, err
	}
	if conn, err = c.connect(ctx, c.pooled); err != nil {
		return nil, err
	}
	conn.pooled = true
	return conn, nil
}

func (c *postgresConnector) connect(ctx context.Context, through driver.Connector) (*postgresConn, error) {
	refusals := c.refusals.Load()
	conn, err := through.Connect(ctx)
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return nil, fmt.Errorf("the server is read-only, and the URL names none that takes writes: %w", err)
	} else if err != nil {
		return nil, err
	}
	return &postgresConn{Conn: conn.(*stdlib.Conn), connector: c, checkedAt: time.Now(), refusals: refusals}, nil
}

type postgresConn struct {
	*stdlib.Conn
	connector *postgresConnector
	pooled    bool      // each transaction may get another server connection, which other clients get too
	checkedAt time.Time // when its server last took writes
	refusals  int64     // the connector's count at that time
}

// ResetSession comes before each use by a reader. A server that a failover has left behind still answers reads, with
// old data, so a connection to it is given up: within a second, or as soon as any write is refused.
func (c *postgresConn) ResetSession(ctx context.Context) error {
	if err := c.Conn.ResetSession(ctx); err != nil {
		return err
	}
	refusals := c.connector.refusals.Load()
	if refusals == c.refusals && time.Since(c.checkedAt) < time.Second {
		return nil
	}
	if pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, c.Conn.Conn().PgConn()) != nil {
		return driver.ErrBadConn
	}
	c.checkedAt, c.refusals = time.Now(), refusals
	return nil
}

func isPooled(conn *sql.Conn) (pooled bool) {
	_ = conn.Raw(func(raw any) error {
		postgres, ok := raw.(*postgresConn)
		pooled = ok && postgres.pooled
		return nil
	})
	return pooled
}

// An unprepared statement is sent whole each time that it runs.
type unprepared struct {
	conn *sql.Conn
	text string
}

func (u unprepared) ExecContext(ctx context.Context, args ...any) (sql.Result, error) {
	return u.conn.ExecContext(ctx, u.text, args...)
}

func (u unprepared) QueryContext(ctx context.Context, args ...any) (*sql.Rows, error) {
	return u.conn.QueryContext(ctx, u.text, args...)
}

func (unprepared) Close() error { return nil }

// IsOutage reports whether Open has failed for a cause that passes, rather than for a setting or a format: PostgreSQL
// is out of reach, starting, stopping, out of resources or read-only.
func IsOutage(database string, err error) bool {
	if !IsPostgres(database) {
		return false
	}
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc([]string{"08", "53", "57P", "25006"}, func(class string) bool { return strings.HasPrefix(refused.Code, class) })
	}
	return errors.As(err, new(net.Error)) || slices.ContainsFunc(
		[]error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, pgconn.ErrConnClosed, pgconn.ErrReadOnlyConnection, pgconn.ErrStandbyConnection},
		func(passing error) bool { return errors.Is(err, passing) })
}
