package store

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

const (
	// blockSize is the most messages in a block. A search reads up to so many that are in none yet.
	blockSize = 4096
	// blockTerms ends a block early if its messages have many recipients, to bound memory and the commit.
	blockTerms = 1 << 20

	// A block's terms are spread over buckets, so that a search reads only a little for each. One more has its ids.
	bucketBits = 9
	idBucket   = 1 << bucketBits
)

// bucket keeps together the grams that start with the same two bytes.
func (t term) bucket() int { return (t >> 8).scrambled(bucketBits) }

func bucketID(block int64, bucket int) ID { return ID(block<<(bucketBits+1) | int64(bucket)) }

// A bitmap is a set of a block's messages, by their positions in it.
type bitmap [blockSize / 64]uint64

const bitmapBytes = blockSize / 8

func (b *bitmap) add(position int) { b[position%blockSize/64] |= 1 << (position % 64) }

func (b *bitmap) union(other *bitmap) {
	for i := range b {
		b[i] |= other[i]
	}
}

func (b *bitmap) intersect(other *bitmap) {
	for i := range b {
		b[i] &= other[i]
	}
}

func (b *bitmap) count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

func (b *bitmap) has(position int) bool { return b[position/64]&(1<<(position%64)) != 0 }

// A posting is the messages that have a term. Its data is the steps from each position to the next, as varints, until
// a bitmap is shorter. Its length tells which.
type posting struct {
	term term
	next int // one past the last position
	data []byte
}

func (p *posting) add(position int) {
	switch {
	case position < p.next:
		return
	case len(p.data) < bitmapBytes-2:
		p.data, p.next = binary.AppendUvarint(p.data, uint64(position-p.next)), position+1
		return
	case len(p.data) < bitmapBytes:
		var all bitmap
		all.addPosting(p.data)
		p.data, _ = binary.Append(p.data[:0], binary.LittleEndian, all[:]) // of fixed size, so it cannot fail
	}
	p.data[position/8] |= 1 << (position % 8)
}

func (b *bitmap) addPosting(data []byte) {
	if len(data) == bitmapBytes {
		for i := range b {
			b[i] |= binary.LittleEndian.Uint64(data[8*i:])
		}
		return
	}
	next := 0
	for step := range varints(data) {
		b.add(next + int(step))
		next += int(step) + 1
	}
}

func varints(data []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for value, n := binary.Uvarint(data); n > 0 && yield(value); value, n = binary.Uvarint(data) {
			data = data[n:]
		}
	}
}

// In a bucket, each posting's data follows its term and its length.
const postingHeader = 4 + 2

func encodeBucket(postings []posting) []byte {
	bucket := make([]byte, 0, 2048)
	for _, p := range postings {
		bucket = binary.LittleEndian.AppendUint32(bucket, uint32(p.term))
		bucket = append(binary.LittleEndian.AppendUint16(bucket, uint16(len(p.data))), p.data...)
	}
	return bucket
}

// addBucket adds the messages that a bucket has for a term.
func (b *bitmap) addBucket(bucket []byte, t term) {
	for len(bucket) >= postingHeader {
		end := min(postingHeader+int(binary.LittleEndian.Uint16(bucket[4:])), len(bucket))
		if t.finds(term(binary.LittleEndian.Uint32(bucket))) {
			b.addPosting(bucket[postingHeader:end])
		}
		bucket = bucket[end:]
	}
}

// encodeIDs writes the step from each id to the next.
func encodeIDs(ids []ID) []byte {
	bucket, previous := []byte{}, ID(0)
	for _, id := range ids {
		bucket, previous = binary.AppendUvarint(bucket, uint64(id-previous)), id
	}
	return bucket
}

// pickIDs reads from the bucket of ids those at some positions.
func pickIDs(bucket []byte, positions *bitmap) (ids []ID) {
	position, id := 0, ID(0)
	for step := range varints(bucket) {
		if id += ID(step); positions.has(position % blockSize) {
			ids = append(ids, id)
		}
		position++
	}
	return ids
}

// A blockBuilder gathers the terms of messages, which come in the order of their ids. It sorts them into buckets first,
// since each bucket's postings then fit in the processor's cache.
type blockBuilder struct {
	ids         []ID
	terms       int
	unsent      int
	lastOutcome int64
	byBucket    [idBucket][]occurrence
}

type occurrence struct {
	term     term
	position uint16
}

// reset keeps the memory, for the next block.
func (b *blockBuilder) reset() {
	b.ids, b.terms, b.unsent, b.lastOutcome = b.ids[:0], 0, 0, 0
	for i := range b.byBucket {
		b.byBucket[i] = b.byBucket[i][:0]
	}
}

func (b *blockBuilder) add(position int, terms ...term) {
	for _, t := range terms {
		bucket := &b.byBucket[t.bucket()]
		*bucket = append(*bucket, occurrence{t, uint16(position)})
	}
	b.terms += len(terms)
}

// buckets has no nil, which would be stored as NULL.
func (b *blockBuilder) buckets() (buckets [][]byte) {
	set := postingSet{indexOf: map[term]int{}}
	for _, occurrences := range b.byBucket {
		set.reset()
		for _, o := range occurrences {
			set.of(o.term).add(int(o.position))
		}
		buckets = append(buckets, encodeBucket(set.postings))
	}
	return append(buckets, encodeIDs(b.ids))
}

// A postingSet is one bucket's postings while they are being made.
type postingSet struct {
	postings []posting
	indexOf  map[term]int
	recent   [1 << 10]int // a cache of indexOf, which would take a fifth of the indexer's time
}

// reset keeps the memory, for the next bucket.
func (s *postingSet) reset() {
	s.postings = s.postings[:0]
	clear(s.indexOf)
}

func (s *postingSet) of(t term) *posting {
	recent := &s.recent[t.scrambled(10)]
	if *recent < len(s.postings) && s.postings[*recent].term == t {
		return &s.postings[*recent]
	}
	i, known := s.indexOf[t]
	if !known {
		i = len(s.postings)
		s.postings = slices.Grow(s.postings, 1)[:i+1]
		s.indexOf[t], s.postings[i] = i, posting{term: t, data: s.postings[i].data[:0]}
	}
	*recent = i
	return &s.postings[i]
}
