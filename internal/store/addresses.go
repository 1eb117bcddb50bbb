package store

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// The address index is cut into segments, which fill one after the other. In one large index each new address
// would dirty a page of its own, and accepts would slow as history grows. A search asks each segment in turn.
const segmentSize = 1024

// A segment belongs to one writer.
type segment struct {
	number int64
	room   int
}

// place returns the segment for a message's addresses. A segment is numbered by the time of its first message.
func (s *segment) place(id ID, addresses int) int64 {
	if s.room <= 0 {
		*s = segment{number: int64(id) >> (nodeBits + 10), room: segmentSize}
	}
	s.room -= addresses
	return s.number
}

// idsByAddress selects the messages with an address of the given shortHash, and now and then one more.
const idsByAddress = `
	WITH RECURSIVE segments (number) AS (
		SELECT min(segment) FROM addresses
		UNION ALL SELECT (SELECT min(segment) FROM addresses WHERE segment > number) FROM segments WHERE number IS NOT NULL)
	SELECT a.id FROM segments CROSS JOIN addresses a WHERE a.segment = number AND a.hash = ?`

func addressHash(address string) int64 {
	sum := sha256.Sum256([]byte(strings.ToLower(address)))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func shortHash(address string) int64 { return addressHash(address) >> 32 }
