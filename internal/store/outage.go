package store

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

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
