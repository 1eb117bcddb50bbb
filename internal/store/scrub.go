package store

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
)

// tableLeaf is the first byte of a page of rows (https://sqlite.org/fileformat.html). Pages outside the trees
// start with a page number in four bytes, and so with less, up to 218 million pages.
const tableLeaf = 0x0d

// scrub zeroes the unused middle of SQLite's pages. When SQLite rebalances a tree it leaves copies of rows
// there, which secure_delete never reaches. VACUUM would too, but stops all writing and needs the file's size again.
func (s *Store) scrub(ctx context.Context) error {
	if s.Shared() {
		return nil
	}
	var pages int64
	if err := s.query(ctx, `PRAGMA page_count`).one(&pages); err != nil {
		return err
	}
	if pages >= (tableLeaf-1)<<24 {
		return unavailable(errors.New("the file is too large to scrub: VACUUM it"))
	}
	// A page that changed after it was found may have got another number, so look again. Under load some
	// always have, which is why there is a limit.
	for range 3 {
		if changed, err := s.scrubOnce(ctx); err != nil || !changed {
			return err
		}
	}
	return nil
}

// scrubOnce reads the whole file beside the writer, and rewrites only the pages that need it.
func (s *Store) scrubOnce(ctx context.Context) (changed bool, err error) {
	checksums := map[int64]uint32{}
	err = s.query(ctx, `SELECT pgno, data FROM sqlite_dbpage WHERE substr(data, 1, 1) = ?`, []byte{tableLeaf}).each(func(scan scanner) error {
		var number int64
		var page []byte
		err := scan(&number, &page)
		if err == nil && len(leftovers(page)) > 0 {
			checksums[number] = crc32.ChecksumIEEE(page)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	for numbers := range slices.Chunk(slices.Sorted(maps.Keys(checksums)), batchSize) {
		err := s.change(func(tx *txn) error {
			for _, number := range numbers {
				var page []byte
				if err := tx.query(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, number).one(&page); err != nil {
					return err
				}
				changed = changed || crc32.ChecksumIEEE(page) != checksums[number]
				clear(leftovers(page))
				if _, err := tx.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return changed, nil
}

// leftovers is the space between a table leaf's cell pointers and its cells, unless that is all zeros.
func leftovers(page []byte) []byte {
	const header = 8
	from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if to == 0 {
		to = 1 << 16
	}
	if page[0] != tableLeaf || from > to || to > len(page) || !slices.ContainsFunc(page[from:to], func(b byte) bool { return b != 0 }) {
		return nil
	}
	return page[from:to]
}
