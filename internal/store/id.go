package store

import (
	"fmt"
	"strconv"
	"sync"
	"time"
)

// An ID names a message. It holds a time in microseconds and a node's number, so ids sort by age, need no
// round trip, and make the cheapest key that either database has.
type ID int64

const (
	idEpoch  = 1_767_225_600_000_000 // the start of 2026, in microseconds; the bits last 71 years
	nodeBits = 12
)

func (id ID) String() string { return fmt.Sprintf("%016x", int64(id)) }

// MarshalText makes an ID a string in JSON.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// ParseID reads what String wrote. Anything else names nothing, so it is ErrNotFound.
func ParseID(text string) (ID, error) {
	n, err := strconv.ParseUint(text, 16, 63)
	if err != nil || len(text) != 16 || n == 0 {
		return 0, ErrNotFound
	}
	return ID(n), nil
}

// Time is when the id was made.
func (id ID) Time() time.Time { return time.UnixMicro(int64(id>>nodeBits) + idEpoch) }

// firstIDAt is lower than every id made from t on.
func firstIDAt(t time.Time) ID { return ID(max(t.UnixMicro()-idEpoch, 0) << nodeBits) }

type idSource struct {
	mu   sync.Mutex
	node ID
	last ID
}

// start takes the next node number, and goes on from the newest id, wherever the clock stands.
func (s *idSource) start(tx *txn) error {
	err := tx.query(`UPDATE registers SET value = value + 1 WHERE name = 'starts' RETURNING value`).one(&s.node)
	if err != nil {
		return err
	}
	s.node %= 1 << nodeBits
	return tx.query(`SELECT coalesce(max(id), 0) FROM messages`).one(&s.last)
}

func (s *idSource) next(now time.Time) ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = max(firstIDAt(now), (s.last>>nodeBits+1)<<nodeBits) | s.node
	return s.last
}
