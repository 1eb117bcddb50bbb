package store

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/minio/minlz"
)

// MaxInline is the largest payload that comes with a claim. A larger one is stored in parts of this size, since
// both databases copy a value several times over, and those copies should stay small.
const MaxInline = 256 << 10

// A part is a MinLZ block, or the name of a file.
type part struct {
	block []byte
	file  string
}

// compress returns at least one part.
func compress(data []byte) (parts []part) {
	for len(data) > 0 || parts == nil {
		size := min(len(data), MaxInline)
		block, _ := minlz.Encode(nil, data[:size], minlz.LevelFastest) // it refuses only far larger blocks
		parts, data = append(parts, part{block: block}), data[size:]
	}
	return parts
}

// decompress appends a block to whole. A damaged block adds nothing, so that it fails its own job and no other.
func decompress(whole, block []byte) []byte {
	size, _ := minlz.DecodedLen(block)
	whole = slices.Grow(whole, min(size, MaxInline))
	decoded, _ := minlz.Decode(whole[len(whole):cap(whole)], block)
	return append(whole, decoded...) // it is there already, so nothing moves
}

// packed is drafts' bytes, compressed or written to files. Callers pack before they queue a write, so that the one
// writer goroutine does not spend its time on it.
type packed struct {
	payloads [][]part
	contents map[contentKey][]part // those that were not stored yet, unless they are small
	files    []string
	bytes    int // that may go into the database
	filed    int // bytes in the files
}

// smallContent is the size up to which compressing content in the writer is cheaper than a query for whether it is
// stored already.
const smallContent = 64 << 10

// pack compresses drafts' payloads and content. Large ones go to files instead, unless files is nil.
func (s *Store) pack(drafts []Draft, files *fileFolder) packed {
	p := packed{payloads: make([][]part, len(drafts))}
	add := func(data []byte, compressed func() []part) []part {
		if name := files.write(data); name != "" {
			p.files, p.filed = append(p.files, name), p.filed+len(data)
			return []part{{block: []byte{}}, {block: []byte{}, file: name}} // the table payloads needs a first part
		}
		parts := compressed()
		for _, part := range parts {
			p.bytes += len(part.block)
		}
		return parts
	}
	for i := range drafts {
		d := &drafts[i]
		p.payloads[i] = add(d.Payload, func() []part { return compress(d.Payload) })
		for _, c := range d.Shared {
			key := contentKey{d.Owner, c.hash}
			if _, seen := p.contents[key]; seen {
				continue
			}
			if p.contents == nil {
				p.contents = map[contentKey][]part{}
			}
			if p.contents[key] = nil; len(c.data) <= smallContent {
				p.bytes += len(c.data)
			} else if !s.hasContent(key, c.data) {
				p.contents[key] = add(c.data, c.compressed)
			}
		}
	}
	return p
}

const insertPart = `INSERT INTO parts (id, number, payload, file) VALUES (?, ?, ?, ?)`

func (tx *txn) addParts(id ID, parts []part) error {
	for number, part := range parts {
		if _, err := tx.exec(insertPart, int64(id), number, part.block, part.file); err != nil {
			return err
		}
	}
	return nil
}

// errDamaged is not ErrUnavailable, since waiting will not help.
var errDamaged = errors.New("a part of it is damaged or missing in the database")

// joinParts reads rows of a number, a block, a file and, in the first, the size of the whole.
func (s *Store) joinParts(found rows) (whole []byte, err error) {
	want := 0
	err = found.each(func(scan scanner) (err error) {
		var number, size int
		var block sql.RawBytes
		var file string
		if err := scan(&number, &block, &file, &size); err != nil {
			return err
		}
		if whole == nil {
			whole, want = make([]byte, 0, size), size
		}
		if whole = decompress(whole, block); file != "" {
			whole, err = s.files.fill(whole, file) // while the query still keeps the file from being removed
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case whole == nil:
		return nil, ErrNotFound
	case len(whole) != want:
		return nil, errDamaged
	}
	return whole, nil
}
