package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// errBlockDropped means that a message was deleted, or another node took over, while its block was being made.
var errBlockDropped = errors.New("the block was dropped")

// An indexer makes blocks, one after the other in the same memory.
type indexer struct {
	*Store
	block blockBuilder
}

// updateIndex makes the blocks that are due. It returns how long it is until more can be done without further writes.
func (s *Store) updateIndex(ctx context.Context) (wait time.Duration, err error) {
	x := &indexer{Store: s}
	if wait, err = x.indexGaps(ctx); err == nil {
		err = x.refreshBlocks(ctx)
	}
	if errors.Is(err, errBlockDropped) || errors.Is(err, ErrDiskFull) {
		wait, err = retryIndexAfter, nil
	}
	return wait, errors.Join(err, s.deleteDroppedBlocks(ctx))
}

// indexGaps covers what no block does, but for the newest messages, which wait until they fill one.
func (x *indexer) indexGaps(ctx context.Context) (wait time.Duration, err error) {
	type block struct {
		idRange
		hasRoom bool
	}
	blocks, err := collect(x.reader.query(ctx, `SELECT first_id, last_id, has_room FROM search_blocks WHERE state = 'ready' ORDER BY last_id`),
		func(scan scanner, b *block) error { return scan((*int64)(&b.first), (*int64)(&b.last), &b.hasRoom) })
	if err != nil {
		return 0, err
	}
	var previous block
	for _, b := range blocks {
		if gap := (idRange{previous.last + 1, b.first - 1}); gap.first <= gap.last {
			if previous.hasRoom { // or what retention leaves of each block would stay a block of its own
				gap.first = previous.first
			}
			if err := x.indexRange(ctx, gap); err != nil {
				return 0, err
			}
		}
		previous = b
	}
	for next := previous.last + 1; ; {
		var last ID
		err := x.reader.query(ctx, `SELECT id FROM messages WHERE id >= ? ORDER BY id LIMIT 1 OFFSET ?`, int64(next), x.index.blockSize-1).one((*int64)(&last))
		if err != nil {
			return 0, unlessNotFound(err)
		}
		if wait := last.Time().Add(x.index.commitLag).Sub(x.Now()); wait > 0 && x.index.commitLag > 0 {
			return wait, nil
		}
		if next, err = x.makeBlock(ctx, idRange{next, last}); err != nil {
			return 0, err
		}
	}
}

// refreshBlocks makes anew the blocks with the most messages whose results have changed, until few such are left.
func (x *indexer) refreshBlocks(ctx context.Context) error {
	type block struct {
		idRange
		outdated int
	}
	blocks, err := collect(x.reader.query(ctx, `SELECT first_id, last_id, (SELECT count(*) FROM search_changes`+inBlock+`) +
			CASE WHEN unsent > 0 AND `+blockHasResults+` THEN unsent - (SELECT count(*) FROM jobs`+inBlock+`) ELSE 0 END
		FROM search_blocks b WHERE state = 'ready' ORDER BY 3`),
		func(scan scanner, b *block) error { return scan((*int64)(&b.first), (*int64)(&b.last), &b.outdated) })
	left := 0
	for _, b := range blocks {
		if left += b.outdated; left > x.index.mostOutdated && err == nil {
			err = x.indexRange(ctx, b.idRange)
		}
	}
	return err
}

// These are for a query on the block b.
const (
	inBlock         = ` WHERE id BETWEEN b.first_id AND b.last_id`
	blockHasResults = `EXISTS (SELECT 1 FROM results` + inBlock + `)`
)

func (x *indexer) indexRange(ctx context.Context, ids idRange) (err error) {
	for ids.first <= ids.last && err == nil {
		ids.first, err = x.makeBlock(ctx, ids)
	}
	return err
}

// makeBlock covers as much of a range as fits in a block, and returns the id after that. The block is announced in
// one commit and stored in another, so that whatever happens to a message while it is being read is noticed.
func (x *indexer) makeBlock(ctx context.Context, ids idRange) (next ID, err error) {
	if g := x.gauge(); !g.fits(need{rung: OrdinaryMail, bytes: blockTerms}) {
		return 0, ErrDiskFull
	}
	var number int64
	if err := x.change(func(tx *txn) (err error) { number, err = tx.announceBlock(ids); return err }); err != nil {
		return 0, err
	}
	if err := x.readBlock(ctx, ids); err != nil {
		return 0, err
	}
	b := &x.block
	if len(b.ids) == x.index.blockSize || b.terms >= blockTerms {
		ids.last = b.ids[len(b.ids)-1]
	}
	buckets, stored := b.buckets(), 0
	err = x.change(func(tx *txn) (err error) {
		stored, err = tx.exec(`UPDATE search_blocks SET state = 'ready', last_id = ?, unsent = ?, last_outcome_at = ?, has_room = ?
			WHERE number = ? AND first_id = ? AND state = 'building'`,
			int64(ids.last), int64(b.unsent), b.lastOutcome, len(b.ids) < x.index.blockSize/2 && b.terms < blockTerms/2, number, int64(ids.first))
		for i := 0; i < len(buckets) && stored == 1; i++ {
			tx.insert(`search_buckets (id, postings)`, int64(bucketID(number, i)), buckets[i])
		}
		return err
	})
	if err == nil && stored == 0 {
		err = errBlockDropped
	}
	return ids.last + 1, errors.Join(err, x.deleteDroppedBlocks(ctx))
}

// announceBlock waits for the transactions that have called holdBlocks, and replaces whatever covers the range.
func (tx *txn) announceBlock(ids idRange) (number int64, err error) {
	if err := tx.query(`SELECT value + 1 FROM registers WHERE name = 'search' {lock}`).one(&number); err != nil {
		return 0, err
	}
	first, last := int64(ids.first), int64(ids.last)
	for _, step := range []Checkpoint{
		execute(`UPDATE registers SET value = ? WHERE name = 'search'`, number),
		execute(`UPDATE search_blocks SET state = 'dropped' WHERE last_id >= ? AND first_id <= ?`, first, last),
		execute(`DELETE FROM search_changes WHERE id BETWEEN ? AND ?`, first, last),
		execute(`INSERT INTO search_blocks (number, first_id, last_id, state) VALUES (?, ?, ?, 'building')`, number, first, last),
	} {
		if err := step(tx); err != nil {
			return 0, err
		}
	}
	return number, nil
}

func (x *indexer) readBlock(ctx context.Context, ids idRange) error {
	b, first, last := &x.block, int64(ids.first), int64(ids.last)
	b.reset()
	var m indexed
	var terms []term
	err := x.reader.query(ctx, `SELECT m.id, m.bulk_id, m.lane, m.owner, m.search, m.summary, coalesce(r.status, ''), coalesce(r.reason, ''), coalesce(r.at, 0), r.history
		FROM messages m LEFT JOIN results r ON r.id = m.id WHERE m.id BETWEEN ? AND ? ORDER BY m.id LIMIT ?`, first, last, x.index.blockSize).each(func(scan scanner) error {
		if b.terms >= blockTerms {
			return nil
		}
		var at int64
		err := scan((*int64)(&m.id), (*int64)(&m.bulk), &m.lane, &m.owner, (*sql.RawBytes)(&m.search), (*sql.RawBytes)(&m.summary),
			(*string)(&m.status), (*string)(&m.reason), &at, (*sql.RawBytes)(&m.history))
		terms = m.terms(terms[:0])
		b.add(len(b.ids), terms...)
		if b.ids, b.lastOutcome = append(b.ids, m.id), max(b.lastOutcome, at); !m.status.Final() {
			b.unsent++
		}
		return err
	})
	if err != nil || len(b.ids) == 0 {
		return err
	}
	return x.reader.query(ctx, `SELECT id, reason, cause FROM failures WHERE id BETWEEN ? AND ? ORDER BY id`,
		first, int64(b.ids[len(b.ids)-1])).each(func(scan scanner) error {
		var id ID
		var reason, cause string
		err := scan((*int64)(&id), &reason, &cause)
		if position, found := slices.BinarySearch(b.ids, id); found {
			b.add(position, hashed(reasonField, reason), hashed(causeField, cause))
		}
		return err
	})
}
