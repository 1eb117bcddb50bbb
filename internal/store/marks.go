package store

import "context"

// Mark reads a number that all nodes share. One that was never set is 0.
func (s *Store) Mark(ctx context.Context, name string) (value int64, err error) {
	err = s.query(ctx, `SELECT coalesce(max(value), 0) FROM registers WHERE name = ?`, "mark "+name).one(&value)
	return value, err
}

// SetMark is the checkpoint that changes a mark.
func SetMark(name string, value int64) Checkpoint {
	return func(tx *txn) error {
		_, err := tx.exec(`INSERT INTO registers (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
			"mark "+name, value)
		return err
	}
}
