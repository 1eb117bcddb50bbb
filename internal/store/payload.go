package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/minio/minlz"
)

// MaxInline is the largest payload that comes with a claim. A larger one is stored in parts of this size, since
// both databases copy a value several times over, and those copies should stay small.
const MaxInline = 256 << 10

// packed is a payload in compressed parts. There is at least one.
type packed [][]byte

// pack is the caller's work, not the writer's, for whom it halves the bytes of typical mail.
func pack(drafts []Draft) (all []packed, bytes int) {
	all = make([]packed, len(drafts))
	for i := range drafts {
		for rest := drafts[i].Payload; len(rest) > 0 || all[i] == nil; {
			size := min(len(rest), MaxInline)
			part, _ := minlz.Encode(nil, rest[:size], minlz.LevelFastest) // it refuses only far larger blocks
			all[i], rest, bytes = append(all[i], part), rest[size:], bytes+len(part)
		}
	}
	return all, bytes
}

// unpack appends a part to payload. A damaged part adds nothing, so that it fails its own job and no other.
func unpack(payload, part []byte) []byte {
	size, _ := minlz.DecodedLen(part)
	payload = slices.Grow(payload, min(size, MaxInline))
	decoded, _ := minlz.Decode(payload[len(payload):cap(payload)], part)
	return append(payload, decoded...) // it is there already, so nothing moves
}

func (tx *txn) addPayload(id ID, parts packed) error {
	tx.insert(`payloads (id, payload)`, int64(id), parts[0])
	for number, part := range parts[1:] {
		if _, err := tx.exec(`INSERT INTO payload_tails (id, number, payload) VALUES (?, ?, ?)`, int64(id), number, part); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) deletePayloads(ids []ID) (int, error) {
	these, args := ` WHERE id IN `+placeholders(len(ids)), idArgs(ids)
	if _, err := tx.exec(`DELETE FROM payload_tails`+these, args...); err != nil {
		return 0, err
	}
	return tx.exec(`DELETE FROM payloads`+these, args...)
}

// Payload returns ErrNotFound once retention has removed it.
func (s *Store) Payload(ctx context.Context, id ID) (payload []byte, err error) {
	err = s.query(ctx, `SELECT -1 AS number, p.payload, m.size FROM payloads p JOIN messages m ON m.id = p.id WHERE p.id = ?
		UNION ALL SELECT number, payload, 0 FROM payload_tails WHERE id = ? ORDER BY number`, int64(id), int64(id)).each(func(scan scanner) error {
		var number, size int
		var part sql.RawBytes
		err := scan(&number, &part, &size)
		if payload == nil {
			payload = make([]byte, 0, size)
		}
		payload = unpack(payload, part)
		return err
	})
	if err == nil && payload == nil {
		err = ErrNotFound
	}
	return payload, err
}
