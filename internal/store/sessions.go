package store

import (
	"context"
	"time"
)

// SignOut records that a session is over, and forgets those that expired a week before it would have.
func (s *Store) SignOut(session string, expires time.Time) error {
	return s.change(func(tx *txn) error {
		if _, err := tx.exec(`DELETE FROM ended_sessions WHERE expires_at < ?`, expires.AddDate(0, 0, -7).Unix()); err != nil {
			return err
		}
		_, err := tx.exec(`INSERT INTO ended_sessions (id, expires_at) VALUES (?, ?) ON CONFLICT DO NOTHING`, session, expires.Unix())
		return err
	})
}

// IsSignedOut reports whether SignOut has ended a session.
func (s *Store) IsSignedOut(ctx context.Context, session string) (ended bool, err error) {
	err = s.query(ctx, `SELECT count(*) > 0 FROM ended_sessions WHERE id = ?`, session).one(&ended)
	return ended, err
}
