package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
)

// RefreshTokens keeps rotated OAuth tokens in the database of that name. It connects for each call, which is rare,
// so that it also works beside a running server: `mailq check` rotates tokens too.
type RefreshTokens string

// Load returns nil for a token that was never saved.
func (database RefreshTokens) Load(ctx context.Context, name string) (token []byte, err error) {
	err = database.use(ctx, func(r reader) error {
		return r.query(ctx, `SELECT token FROM refresh_tokens WHERE name = ?`, name).one(&token)
	})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return token, err
}

// Save creates the database if there is none yet.
func (database RefreshTokens) Save(ctx context.Context, name string, token []byte) error {
	save := func(r reader) error {
		return commitDirectly(ctx, r.pool, r.dialect, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, r.dialect.translate(`INSERT INTO refresh_tokens (name, token) VALUES (?, ?)
				ON CONFLICT (name) DO UPDATE SET token = excluded.token`), name, token)
			return unavailable(err)
		})
	}
	if err := database.use(ctx, save); !errors.Is(err, ErrNotFound) {
		return err
	}
	s, err := Open(ctx, Options{Database: string(database)})
	if err != nil {
		return err
	}
	return errors.Join(save(s.reader), s.Close())
}

// use returns ErrNotFound if mailq has not set the database up.
func (database RefreshTokens) use(ctx context.Context, do func(reader) error) error {
	if _, err := os.Stat(string(database)); !IsPostgres(string(database)) && err != nil {
		return ErrNotFound
	}
	db, dialect, err := open(string(database))
	if err != nil {
		return err
	}
	defer db.Close()
	if version, err := schemaVersion(ctx, db, dialect); err != nil || version == 0 {
		return cmp.Or(err, ErrNotFound)
	}
	return do(reader{db, dialect})
}
