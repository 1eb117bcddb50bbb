package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"
)

// keepKeys is how long an idempotency key is remembered, at the least.
const keepKeys = 24 * time.Hour

// ErrKeyReused means that an idempotency key came before, with a different request.
var ErrKeyReused = errors.New("the idempotency key was already used for a different request")

// Once makes a request count only the first time that it comes.
type Once struct {
	key         [sha256.Size]byte
	fingerprint []byte
}

// NewOnce names a request by its owner's key. The fingerprint tells a repeat from another use of the key.
func NewOnce(owner, key string, fingerprint []byte) *Once {
	return &Once{key: sha256.Sum256([]byte(owner + "\x00" + key)), fingerprint: fingerprint}
}

func (o *Once) hash() []byte {
	if o == nil {
		return nil
	}
	return o.key[:16]
}

// A Receipt is the answer to an Acceptance, and to every repeat of it.
type Receipt struct {
	IDs  []ID   `json:"ids"`
	Note []byte `json:"note,omitempty"`
}

const receiptQuery = `SELECT fingerprint, receipt FROM idempotency_keys WHERE hash = ?`

// Receipt returns the answer that a request got before, or ErrNotFound.
func (s *Store) Receipt(ctx context.Context, once *Once) (Receipt, error) {
	return readReceipt(s.query(ctx, receiptQuery, once.hash()), once)
}

func readReceipt(found rows, once *Once) (receipt Receipt, err error) {
	var fingerprint, encoded []byte
	if err := found.one(&fingerprint, &encoded); err != nil {
		return receipt, err
	}
	if !bytes.Equal(fingerprint, once.fingerprint) {
		return receipt, ErrKeyReused
	}
	err = json.Unmarshal(encoded, &receipt)
	return receipt, err
}

// redactReceipt returns a stored receipt without erased addresses.
func redactReceipt(encoded []byte, erased Redactor) []byte {
	var receipt Receipt
	if !bytes.Contains(encoded, []byte(`"note"`)) || json.Unmarshal(encoded, &receipt) != nil {
		return encoded
	}
	if note := erased.RedactJSON(receipt.Note); !bytes.Equal(note, receipt.Note) {
		receipt.Note = note
		encoded, _ = json.Marshal(receipt) // plain data, so it cannot fail
	}
	return encoded
}

// useKey records a's key with its receipt, and reports whether it was new. If not, a gets the earlier answer,
// even where it would be refused now.
func (tx *txn) useKey(a *accepting) (first bool, err error) {
	if a.refusal == nil {
		encoded, err := json.Marshal(a.receipt)
		if err != nil {
			return false, err
		}
		added, err := tx.exec(`INSERT INTO idempotency_keys (hash, fingerprint, receipt, created_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			a.Once.hash(), a.Once.fingerprint, encoded, micros(tx.now))
		if err != nil || added == 1 {
			return true, err
		}
	}
	earlier, err := readReceipt(tx.query(receiptQuery, a.Once.hash()), a.Once)
	switch {
	case err == nil, errors.Is(err, ErrKeyReused):
		a.receipt, a.refusal = earlier, err
	case a.refusal == nil || !errors.Is(err, ErrNotFound):
		return false, unavailable(err)
	}
	return false, nil
}
