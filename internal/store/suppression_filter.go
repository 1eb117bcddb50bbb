package store

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
)

// A suppressedSet is a Bloom filter of the suppressed addresses, which spares nearly all mail a query. Each claim and
// poll tells it the database's version. While it is behind that, it says "maybe" of every address.
type suppressedSet struct {
	key            string
	words          atomic.Pointer[filterWords] // nil while it is empty
	loaded, latest atomic.Int64                // versions
	behind         chan struct{}
}

// filterWords is 4 MB, in which a million entries make about one address in a thousand a false "maybe".
type filterWords [1 << 19]atomic.Uint64

const suppressionVersion = `(SELECT value FROM registers WHERE name = 'suppressions')`

// nextSuppressionVersion follows the clock, so that no version comes twice after a failover has lost commits.
func (tx *txn) nextSuppressionVersion() (version int64, err error) {
	now := micros(tx.now)
	err = tx.query(`UPDATE registers SET value = CASE WHEN value < ? THEN ? ELSE value + 1 END WHERE name = 'suppressions' RETURNING value`, now, now).one(&version)
	return version, err
}

// hash is keyed, so that it cannot be matched against a list that was hashed elsewhere.
func (set *suppressedSet) hash(address string) int64 {
	return hash64(append(append(make([]byte, 0, 128), set.key...), strings.ToLower(address)...))
}

// place keeps an entry's four bits in one word, so that a look costs one cache miss.
func (words *filterWords) place(hash int64) (word *atomic.Uint64, bits uint64) {
	h := uint64(hash)
	return &words[h>>24%uint64(len(words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (set *suppressedSet) add(hash int64) {
	if set.words.Load() == nil {
		set.words.CompareAndSwap(nil, new(filterWords))
	}
	word, bits := set.words.Load().place(hash)
	word.Or(bits)
}

func (set *suppressedSet) mayHave(address string) bool {
	if set.loaded.Load() < set.latest.Load() {
		return true
	}
	words := set.words.Load()
	if words == nil {
		return false
	}
	word, bits := words.place(set.hash(address))
	return word.Load()&bits == bits
}

func (set *suppressedSet) noteVersion(version int64) {
	for known := set.latest.Load(); version > known && !set.latest.CompareAndSwap(known, version); {
		known = set.latest.Load()
	}
	if set.loaded.Load() < version {
		raise(set.behind)
	}
}

// FollowSuppressions keeps this node's filter of them up to date, until ctx ends. Without it, checks are right but slow.
func (s *Store) FollowSuppressions(ctx context.Context) {
	for {
		select {
		case <-s.suppressed.behind:
			_ = s.loadSuppressed(ctx) // the next claim asks again
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) loadSuppressed(ctx context.Context) error {
	set := &s.suppressed
	// Versions are committed in order, so all entries up to this one are there to be read.
	latest, version, hash := set.latest.Load(), set.loaded.Load(), int64(math.MaxInt64)
	for read := pageSize; read == pageSize; {
		read = 0
		err := s.query(ctx, `SELECT version, hash FROM suppressions WHERE (version, hash) > (?, ?) ORDER BY version, hash LIMIT ?`, version, hash, pageSize).
			each(func(scan scanner) error {
				err := scan(&version, &hash)
				set.add(hash)
				read++
				return err
			})
		if err != nil {
			return err
		}
	}
	set.loaded.Store(latest)
	return nil
}
