package store

import (
	"context"
	"crypto/rand"
	"errors"
)

// Secret returns a random key that all nodes share. The first call for a name makes it.
func (s *Store) Secret(ctx context.Context, name string) (secret string, err error) {
	read := func() error { return s.query(ctx, `SELECT value FROM secrets WHERE name = ?`, name).one(&secret) }
	if err = read(); errors.Is(err, ErrNotFound) {
		if _, err = s.exec(`INSERT INTO secrets (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, rand.Text()); err == nil {
			err = read()
		}
	}
	return secret, err
}
