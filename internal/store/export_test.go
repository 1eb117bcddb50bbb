package store

import (
	"context"
	"sync"
	"time"
)

// LoadSuppressed is one round of FollowSuppressions.
func (s *Store) LoadSuppressed(ctx context.Context) error { return s.loadSuppressed(ctx) }

// MayBeSuppressed reports whether mail to an address costs a query.
func (s *Store) MayBeSuppressed(address string) bool { return s.suppressed.mayHave(address) }

// ApplyEvidence commits evidence alone, without the events that bring it.
func (s *Store) ApplyEvidence(evidence ...Evidence) error {
	return s.change(func(tx *txn) error {
		_, err := tx.applyEvidence(evidence, nil)
		return err
	})
}

// ShrinkIndex lets a few messages fill a block of the search index, as soon as they are committed.
func (s *Store) ShrinkIndex(blockSize, mostOutdated int) {
	s.index.blockSize, s.index.mostOutdated, s.index.commitLag = blockSize, mostOutdated, 0
}

// UpdateIndex is one round of KeepSearchIndex.
func (s *Store) UpdateIndex(ctx context.Context) error {
	_, err := s.updateIndex(ctx)
	return err
}

// MessagesRead counts the messages that a search for a filter has to look at.
func (s *Store) MessagesRead(ctx context.Context, f Filter) (total int, err error) {
	err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		count, err := s.Count(ctx, Filter{IDs: part.IDs, within: part.within}, 1<<30)
		total += count
		return true, err
	})
	return total, err
}

// IndexHolds reports whether any stored block, dropped or not, has the first three bytes of a text.
func (s *Store) IndexHolds(ctx context.Context, text string) (holds bool, err error) {
	var found bitmap
	err = s.query(ctx, `SELECT postings FROM search_buckets WHERE id % ? = ?`, int64(bucketID(1, 0)), gramAt(text, 0).bucket()).each(func(scan scanner) error {
		var bucket []byte
		err := scan(&bucket)
		found.addBucket(bucket, gramAt(text, 0))
		return err
	})
	return found.count() > 0, err
}

// IndexBlocks counts the blocks that searches use.
func (s *Store) IndexBlocks(ctx context.Context) (count int, err error) {
	err = s.query(ctx, `SELECT count(*) FROM search_blocks WHERE state = 'ready'`).one(&count)
	return count, err
}

// SetCommitLag says how long after its id was made a message may still be committed.
func (s *Store) SetCommitLag(lag time.Duration) { s.index.commitLag = lag }

// HoldSyncs acts as an fsync that lasts until release, for which all later commits wait.
func (s *Store) HoldSyncs() (release func()) {
	held := &commit{counts: make(chan struct{})}
	s.log.latest.Store(held)
	return sync.OnceFunc(func() { close(held.counts) })
}

// Suspend leaves a node's clock behind PostgreSQL's, as when its machine has stood still.
func (s *Store) Suspend(d time.Duration) { s.clock.origin.Add(-d.Microseconds()) }
