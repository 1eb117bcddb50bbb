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

// packed is bytes in compressed parts. There is at least one.
type packed [][]byte

func pack(data []byte) (parts packed) {
	for len(data) > 0 || parts == nil {
		size := min(len(data), MaxInline)
		part, _ := minlz.Encode(nil, data[:size], minlz.LevelFastest) // it refuses only far larger blocks
		parts, data = append(parts, part), data[size:]
	}
	return parts
}

func (p packed) size() (bytes int) {
	for _, part := range p {
		bytes += len(part)
	}
	return bytes
}

// packPayloads is the caller's work, not the writer's, for whom it halves the bytes of typical mail.
func packPayloads(drafts []Draft) (all []packed, bytes int) {
	all = make([]packed, len(drafts))
	for i := range drafts {
		all[i] = pack(drafts[i].Payload)
		bytes += all[i].size()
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

func (tx *txn) addPayload(id ID, d *Draft, parts packed) error {
	contentIDs, err := tx.useContent(id, d)
	if err != nil {
		return err
	}
	tx.insert(`payloads (id, payload, content_ids)`, int64(id), parts[0], contentIDs)
	return tx.addParts(id, parts[1:])
}

func (tx *txn) addParts(id ID, parts packed) error {
	for number, part := range parts {
		if _, err := tx.exec(`INSERT INTO parts (id, number, payload) VALUES (?, ?, ?)`, int64(id), number, part); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) deletePayloads(ids []ID) (int, error) {
	these, args := ` WHERE id IN `+placeholders(len(ids)), idArgs(ids)
	if _, err := tx.exec(`DELETE FROM parts`+these, args...); err != nil {
		return 0, err
	}
	deleted := map[ID][]byte{}
	err := tx.query(`DELETE FROM payloads`+these+` RETURNING id, content_ids`, args...).each(func(scan scanner) error {
		var id ID
		var contentIDs []byte
		err := scan((*int64)(&id), &contentIDs)
		deleted[id] = contentIDs
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(deleted), tx.releaseContent(deleted)
}

// Payload returns ErrNotFound once retention has removed it.
func (s *Store) Payload(ctx context.Context, id ID) ([]byte, error) {
	return readParts(s.query(ctx, `SELECT -1 AS number, p.payload, m.size - m.shared_size FROM payloads p JOIN messages m ON m.id = p.id WHERE p.id = ?
		UNION ALL SELECT number, payload, 0 FROM parts WHERE id = ? ORDER BY number`, int64(id), int64(id)))
}

// readParts joins rows of a number, a part and, in the first, the size of the whole.
func readParts(found rows) (whole []byte, err error) {
	err = found.each(func(scan scanner) error {
		var number, size int
		var part sql.RawBytes
		err := scan(&number, &part, &size)
		if whole == nil {
			whole = make([]byte, 0, size)
		}
		whole = unpack(whole, part)
		return err
	})
	if err == nil && whole == nil {
		err = ErrNotFound
	}
	return whole, err
}
