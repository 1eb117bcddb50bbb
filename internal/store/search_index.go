package store

import (
	"context"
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
	retryIndexAfter             = time.Minute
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
	for s.index.awaitLull(ctx) {
		var later <-chan time.Time
		wait, err := s.updateIndex(ctx)
		if err != nil && ctx.Err() == nil {
			report(err)
			wait = retryIndexAfter
		}
		if wait > 0 {
			later = time.After(wait)
		}
		select {
		case <-s.index.due:
		case <-later:
		case <-ctx.Done():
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

// dropBlocksAhead is for when the clock has gone back or stood still, after which new ids may be ones that blocks cover.
func (s *Store) dropBlocksAhead() error {
	_, err := s.exec(`UPDATE search_blocks SET state = 'dropped' WHERE last_id >= ?`, int64(firstIDAt(s.Now().Add(-s.index.commitLag))))
	raise(s.index.due)
	return err
}

// deleteDroppedBlocks takes a commit for each, since together they may be large.
func (s *Store) deleteDroppedBlocks(ctx context.Context) error {
	dropped, err := collect(s.query(ctx, `SELECT number FROM search_blocks WHERE state = 'dropped'`), scanValue[int64])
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
