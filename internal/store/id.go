package store

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// An ID names a message or a bulk job. It holds a time in microseconds and a node's number, so ids sort by age,
// need no round trip, and make the cheapest key that either database has.
type ID int64

const (
	idEpoch  = 1_767_225_600_000_000 // the start of 2026, in microseconds; the bits last 53 years
	nodeBits = 12
	// firstUUID is added to every new id. Those below it are from format 2, and keep their 16 hex digits.
	firstUUID ID = 1 << 61
	maxID     ID = 1<<63 - 1
)

// String is a version 7 UUID (RFC 9562): milliseconds, microseconds, the node, and then bits that follow from
// those, so that neighbours look unlike and a mistyped id names nothing.
func (id ID) String() string {
	if id < firstUUID {
		return fmt.Sprintf("%016x", int64(id))
	}
	const version, variant, scramble = 7 << 12, 2 << 62, 0x9e3779b97f4a7c15
	micros := uint64(id.Time().UnixMicro())
	var u uuid.UUID
	binary.BigEndian.PutUint64(u[:], micros/1000<<16|version|micros%1000)
	binary.BigEndian.PutUint64(u[8:], variant|uint64(id)%(1<<nodeBits)<<(62-nodeBits)|uint64(id)*scramble>>(2+nodeBits))
	return u.String()
}

// MarshalText makes an ID a string in JSON.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// ParseID reads what String wrote, in either letter case. Anything else names nothing, so it is ErrNotFound.
func ParseID(text string) (ID, error) {
	var id ID
	if u, err := uuid.Parse(text); err == nil {
		high, low := binary.BigEndian.Uint64(u[:]), binary.BigEndian.Uint64(u[8:])
		id = firstIDAt(time.UnixMicro(int64(high>>16*1000+high%(1<<12)))) | ID(low<<2>>(64-nodeBits))
	} else if n, err := strconv.ParseInt(text, 16, 64); err == nil {
		id = ID(n)
	}
	if id <= 0 || !strings.EqualFold(id.String(), text) {
		return 0, ErrNotFound
	}
	return id, nil
}

// Time is when the id was made.
func (id ID) Time() time.Time {
	if id >= firstUUID {
		id -= firstUUID
	}
	return time.UnixMicro(int64(id>>nodeBits) + idEpoch)
}

// firstIDAt is lower than every id made from t on.
func firstIDAt(t time.Time) ID { return firstUUID + ID(max(t.UnixMicro()-idEpoch, 0)<<nodeBits) }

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
	err = tx.query(`SELECT coalesce(max(id), 0) FROM (SELECT max(id) AS id FROM messages UNION ALL SELECT max(last_id) FROM search_blocks) newest`).one(&s.last)
	if s.last != 0 {
		tx.store.clock.expect(micros(tx.now), micros(s.last.Time()))
	}
	return err
}

func (s *idSource) next(now time.Time) ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = max(firstIDAt(now), (s.last>>nodeBits+1)<<nodeBits) | s.node
	return s.last
}
