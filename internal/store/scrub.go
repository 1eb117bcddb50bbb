package store

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
)

// The first byte of a page says what it holds (https://sqlite.org/fileformat.html). Pages outside the trees start
// with a page number in four bytes, and so with less, unless the file is huge.
const indexInterior, indexLeaf, tableLeaf = 0x02, 0x0a, 0x0d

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
		if changed, err := s.scrubOnce(ctx, pages < (indexInterior-1)<<24); err != nil || !changed {
			return err
		}
	}
	return nil
}

// scrubOnce reads the whole file beside the writer, and rewrites only the pages that need it.
func (s *Store) scrubOnce(ctx context.Context, indexesToo bool) (changed bool, err error) {
	checksums := map[int64]uint32{}
	query := `SELECT pgno, data FROM sqlite_dbpage WHERE substr(data, 1, 1) = ?`
	if indexesToo { // the one table that is stored as an index and may hold an address
		query += ` UNION ALL SELECT pgno, data FROM dbstat CROSS JOIN sqlite_dbpage WHERE name = 'idempotency_keys' AND pgno = pageno`
	}
	err = s.query(ctx, query, []byte{tableLeaf}).each(func(scan scanner) error {
		var number int64
		var page []byte
		err := scan(&number, &page)
		if err == nil && len(leftovers(page, indexesToo)) > 0 {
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
				clear(leftovers(page, indexesToo))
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

// leftovers is the space between a page's cell pointers and its cells, unless that is all zeros.
func leftovers(page []byte, indexesToo bool) []byte {
	header := 8
	switch {
	case page[0] == tableLeaf, page[0] == indexLeaf && indexesToo:
	case page[0] == indexInterior && indexesToo:
		header = 12
	default:
		return nil
	}
	from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if to == 0 {
		to = 1 << 16
	}
	if from > to || to > len(page) || !slices.ContainsFunc(page[from:to], func(b byte) bool { return b != 0 }) {
		return nil
	}
	return page[from:to]
}
