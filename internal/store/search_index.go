package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync/atomic"
	"time"
)

// The search index says which messages may match a filter. It is made in the background, a block of consecutive
// messages at a time, so that accepts and outcomes pay nothing for it. It never decides a match, and may lag by any amount:
//   - messages in no block are read one by one;
//   - a message that was unsent when its block was made may have any result by now;
//   - feedback and retries, which change the result of one that had ended, list it in search_changes;
//   - deleting or redacting a message drops its block, from which its text could be pieced together.
type searchIndex struct {
	blockSize    int
	mostOutdated int           // messages, which every search may have to read, before blocks are made anew
	commitLag    time.Duration // how long after its id was made a message may still appear

	writes atomic.Int64 // of messages and results
	due    chan struct{}
}

const (
	// writesPerRound keeps a trickle of mail from waking the indexer for each message.
	writesPerRound = 1024
	// The indexer waits while there are more writes in a second than this, but only so long.
	busyWrites, longestBusyWait = 2000, time.Minute
)

func (x *searchIndex) start(d dialect) {
	x.blockSize, x.mostOutdated, x.due = blockSize, 1024, make(chan struct{}, 1)
	if d.timeout > 0 { // where there is one writer, ids are committed in order
		x.commitLag = d.timeout + 5*clockSlack
	}
}

func (x *searchIndex) noteWrite() {
	if x.writes.Add(1)%writesPerRound == 0 {
		raise(x.due)
	}
}

// KeepSearchIndex brings the index up to date after writes, until ctx ends. Without it, searches are right but slow.
func (s *Store) KeepSearchIndex(ctx context.Context, report func(error)) {
	for {
		var later <-chan time.Time
		wait, err := s.updateIndex(ctx)
		if err != nil && ctx.Err() == nil {
			report(err)
			wait = time.Minute
		}
		if wait > 0 {
			later = time.After(wait)
		}
		select {
		case <-s.index.due:
		case <-later:
		case <-ctx.Done():
		}
		if !s.index.awaitLull(ctx) {
			return
		}
	}
}

// awaitLull reports false if ctx has ended.
func (x *searchIndex) awaitLull(ctx context.Context) bool {
	for range longestBusyWait / time.Second {
		before := x.writes.Load()
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return false
		}
		if x.writes.Load()-before <= busyWrites {
			break
		}
	}
	return true
}

// An idRange includes both its ends.
type idRange struct{ first, last ID }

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
		wait, err = 10*time.Second, nil
	}
	return wait, errors.Join(err, s.deleteDroppedBlocks(ctx))
}

// indexGaps covers what no block does, but for the newest messages, which wait until they fill one.
func (x *indexer) indexGaps(ctx context.Context) (wait time.Duration, err error) {
	type block struct {
		idRange
		hasRoom bool
	}
	blocks, err := collect(x.query(ctx, `SELECT first_id, last_id, has_room FROM search_blocks WHERE state = 'ready' ORDER BY last_id`),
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
		err := x.query(ctx, `SELECT id FROM messages WHERE id >= ? ORDER BY id LIMIT 1 OFFSET ?`, int64(next), x.index.blockSize-1).one((*int64)(&last))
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
	blocks, err := collect(x.query(ctx, `SELECT first_id, last_id, (SELECT count(*) FROM search_changes`+inBlock+`) +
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
			WHERE number = ? AND state = 'building'`,
			int64(ids.last), int64(b.unsent), b.lastOutcome, len(b.ids) < x.index.blockSize/2 && b.terms < blockTerms/2, number)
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
	err := x.query(ctx, `SELECT m.id, m.bulk_id, m.lane, m.owner, m.search, m.summary, coalesce(r.status, ''), coalesce(r.reason, ''), coalesce(r.at, 0), r.history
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
	return x.query(ctx, `SELECT id, reason, cause FROM failures WHERE id BETWEEN ? AND ? ORDER BY id`,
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

// holdBlocks keeps other nodes from announcing a block until the commit.
func (tx *txn) holdBlocks() error {
	return tx.query(`SELECT value FROM registers WHERE name = 'search' {lock_against_deletion}`).one(new(int64))
}

// noteChangedResults is for messages that may have ended.
func (tx *txn) noteChangedResults(ids []ID) error {
	var indexedUpTo ID
	if err := tx.holdBlocks(); err != nil {
		return err
	}
	err := tx.query(`SELECT coalesce(max(last_id), 0) FROM search_blocks`).one((*int64)(&indexedUpTo))
	for _, id := range ids {
		if id <= indexedUpTo {
			tx.upsert(`search_changes (id)`, `ON CONFLICT DO NOTHING`, int64(id))
			tx.store.index.noteWrite()
		}
	}
	return err
}

// dropBlocksOf is for messages that are about to be deleted or redacted.
func (tx *txn) dropBlocksOf(ids []ID) error {
	if err := tx.holdBlocks(); err != nil {
		return err
	}
	dropped, err := tx.exec(`UPDATE search_blocks SET state = 'dropped' WHERE last_id >= ? AND first_id <= ? AND state <> 'dropped'
		AND EXISTS (SELECT 1 FROM messages m WHERE m.id IN `+placeholders(len(ids))+` AND m.id + 0 BETWEEN first_id AND last_id)`,
		append([]any{int64(slices.Min(ids)), int64(slices.Max(ids))}, idArgs(ids)...)...)
	if dropped > 0 {
		raise(tx.store.index.due)
	}
	return err
}

// dropBlocksAhead is for when the clock has gone back, after which other nodes may make ids that blocks cover.
func (s *Store) dropBlocksAhead() error {
	_, err := s.exec(`UPDATE search_blocks SET state = 'dropped' WHERE last_id >= ?`, int64(firstIDAt(s.Now().Add(-s.index.commitLag))))
	raise(s.index.due)
	return err
}

// deleteDroppedBlocks takes a commit for each, since together they may be large.
func (s *Store) deleteDroppedBlocks(ctx context.Context) error {
	dropped, err := collect(s.query(ctx, `SELECT number FROM search_blocks WHERE state = 'dropped'`), func(scan scanner, number *int64) error { return scan(number) })
	for _, number := range dropped {
		if err != nil {
			break
		}
		err = s.change(func(tx *txn) error {
			if _, err := tx.exec(`DELETE FROM search_blocks WHERE number = ?`, number); err != nil {
				return err
			}
			_, err := tx.exec(`DELETE FROM search_buckets WHERE id BETWEEN ? AND ?`, int64(bucketID(number, 0)), int64(bucketID(number, idBucket)))
			return err
		})
	}
	return err
}
