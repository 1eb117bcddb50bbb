package store

import (
	"context"
	"errors"
)

// ErrMarkMoved means that a mark no longer has the value that was read.
var ErrMarkMoved = errors.New("another node has moved the mark")

// Mark reads a number that all nodes share. One that was never set is 0.
func (s *Store) Mark(ctx context.Context, name string) (value int64, err error) {
	err = s.query(ctx, `SELECT coalesce(max(value), 0) FROM registers WHERE name = ?`, "mark "+name).one(&value)
	return value, err
}

// MoveMark is the checkpoint that compares and swaps a mark. It fails with ErrMarkMoved unless the mark is at from.
func MoveMark(name string, from, to int64) Checkpoint {
	return func(tx *txn) error {
		if _, err := tx.exec(`INSERT INTO registers (name, value) VALUES (?, 0) ON CONFLICT DO NOTHING`, "mark "+name); err != nil {
			return err
		}
		moved, err := tx.exec(`UPDATE registers SET value = ? WHERE name = ? AND value = ?`, to, "mark "+name, from)
		if err == nil && moved == 0 {
			return ErrMarkMoved
		}
		return err
	}
}
