package store

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// The address index is cut into shelves, which fill one after the other. In one large index each new address
// would dirty a page of its own, and accepts would slow as history grows. A search asks each shelf in turn.
const shelfSize = 1024

// A shelf belongs to one writer.
type shelf struct {
	number int64
	room   int
}

// shelve returns the shelf for a message's addresses. The millisecond of its first id names it.
func (s *shelf) shelve(id ID, addresses int) int64 {
	if s.room <= 0 {
		*s = shelf{number: int64(id) >> (nodeBits + 10), room: shelfSize}
	}
	s.room -= addresses
	return s.number
}

// idsByAddress selects the messages with an address of the given shortHash, and now and then one more.
const idsByAddress = `
	WITH RECURSIVE shelves (number) AS (
		SELECT min(shelf) FROM addresses
		UNION ALL SELECT (SELECT min(shelf) FROM addresses WHERE shelf > number) FROM shelves WHERE number IS NOT NULL)
	SELECT a.id FROM shelves CROSS JOIN addresses a WHERE a.shelf = number AND a.hash = ?`

func addressHash(address string) int64 {
	sum := sha256.Sum256([]byte(strings.ToLower(address)))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func shortHash(address string) int64 { return addressHash(address) >> 32 }
