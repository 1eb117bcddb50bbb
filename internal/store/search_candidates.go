package store

import (
	"context"
	"database/sql"
	"time"
)

// A searchedBlock is a block during one search.
type searchedBlock struct {
	number int64
	idRange
	lastOutcome  time.Time
	mayHaveEnded bool // some of its unsent messages may have a result by now

	having     map[term]*bitmap // as far as it has been read
	candidates bitmap
	listed     []ID // the changed messages, and in the end the candidates too
	readWhole  bool
}

var everyPosition = func() (all bitmap) {
	for position := range blockSize {
		all.add(position)
	}
	return all
}()

// readyBlocks returns the oldest or the newest blocks that reach into a range, oldest first. It reads their changes
// in the same query, since a block that is made anew takes those with it.
func (s *Store) readyBlocks(ctx context.Context, ids idRange, oldest bool, limit int) (blocks []*searchedBlock, err error) {
	err = s.reader.query(ctx, `SELECT b.number, b.first_id, b.last_id, b.last_outcome_at, b.may_have_ended, coalesce(c.id, 0)
		FROM (SELECT number, first_id, last_id, last_outcome_at, unsent > 0 AND `+blockHasResults+` AS may_have_ended FROM search_blocks b
			WHERE state = 'ready' AND last_id >= ? AND first_id <= ? ORDER BY last_id`+direction(oldest)+` LIMIT ?) b
		LEFT JOIN search_changes c ON c.id BETWEEN b.first_id AND b.last_id ORDER BY b.last_id`,
		int64(ids.first), int64(ids.last), limit).each(func(scan scanner) error {
		var b searchedBlock
		var changed ID
		err := scan(&b.number, (*int64)(&b.first), (*int64)(&b.last), asTime(&b.lastOutcome), &b.mayHaveEnded, (*int64)(&changed))
		if len(blocks) == 0 || blocks[len(blocks)-1].number != b.number {
			b.having = map[term]*bitmap{}
			blocks = append(blocks, new(b))
		}
		if last := blocks[len(blocks)-1]; changed != 0 {
			last.listed = append(last.listed, changed)
		}
		return err
	})
	return blocks, err
}

// findCandidates works out which of the blocks' messages may match a filter.
func (s *Store) findCandidates(ctx context.Context, blocks []*searchedBlock, f Filter) error {
	var quiet []*searchedBlock // had no outcome that is late enough
	for _, b := range blocks {
		// An id's time is never before its message's, but the first release's ids are in an order of their own.
		if b.first < firstUUID || !b.last.Time().Before(f.Since) {
			b.candidates = everyPosition
		}
		if b.lastOutcome.Before(f.OutcomeSince) {
			quiet = append(quiet, b)
		}
	}
	if err := s.keepMeeting(ctx, quiet, termNeed{{newResultTerm}}); err != nil {
		return err
	}
	if err := s.keepMeeting(ctx, blocks, f.termNeeds()...); err != nil {
		return err
	}
	return s.listCandidates(ctx, blocks)
}

// keepMeeting keeps those of each block's candidates that meet all needs.
func (s *Store) keepMeeting(ctx context.Context, blocks []*searchedBlock, needs ...termNeed) error {
	for _, need := range needs {
		met := make([]bitmap, len(blocks))
		for _, terms := range need {
			if err := s.addHavingAll(ctx, met, blocks, terms); err != nil {
				return err
			}
		}
		for i, b := range blocks {
			b.candidates = met[i]
		}
	}
	return nil
}

// listCandidates finds their ids, in the blocks that have few. A block with many is as quickly read whole.
func (s *Store) listCandidates(ctx context.Context, blocks []*searchedBlock) error {
	var few []*searchedBlock
	for _, b := range blocks {
		if count := b.candidates.count(); count+len(b.listed) > s.index.blockSize/4 {
			b.readWhole = true
		} else if count > 0 {
			few = append(few, b)
		}
	}
	return s.readBuckets(ctx, few, idBucket, func(b *searchedBlock, bucket []byte) { b.listed = append(b.listed, pickIDs(bucket, &b.candidates)...) })
}

// addHavingAll adds to met the candidates of each block that have all of some terms. It reads no more of a block once none are left.
func (s *Store) addHavingAll(ctx context.Context, met []bitmap, blocks []*searchedBlock, terms []term) error {
	left := make([]bitmap, len(blocks))
	for i, b := range blocks {
		left[i] = b.candidates
	}
	for _, t := range terms {
		var undecided []*searchedBlock
		for i, b := range blocks {
			if left[i] != (bitmap{}) {
				undecided = append(undecided, b)
			}
		}
		if err := s.readTerm(ctx, undecided, t); err != nil {
			return err
		}
		for i, b := range blocks {
			if having := b.having[t]; having != nil {
				left[i].intersect(having)
			}
		}
	}
	for i := range met {
		met[i].union(&left[i])
	}
	return nil
}

// readTerm finds out which messages of some blocks may have a term now.
func (s *Store) readTerm(ctx context.Context, blocks []*searchedBlock, t term) error {
	var unread, unsure []*searchedBlock
	for _, b := range blocks {
		if b.having[t] != nil {
			continue
		}
		if b.having[t], unread = new(bitmap), append(unread, b); t.isOfResult() && b.mayHaveEnded {
			unsure = append(unsure, b)
		}
	}
	if unsure != nil {
		if err := s.readTerm(ctx, unsure, unsentTerm); err != nil {
			return err
		}
	}
	for _, b := range unsure {
		b.having[t].union(b.having[unsentTerm])
	}
	return s.readBuckets(ctx, unread, t.bucket(), func(b *searchedBlock, bucket []byte) { b.having[t].addBucket(bucket, t) })
}

// readBuckets reads one bucket of each block. A block that has been deleted meanwhile is left to be read whole.
func (s *Store) readBuckets(ctx context.Context, blocks []*searchedBlock, bucket int, use func(*searchedBlock, []byte)) error {
	if len(blocks) == 0 {
		return nil
	}
	ids, missing := make([]ID, len(blocks)), map[ID]*searchedBlock{}
	for i, b := range blocks {
		ids[i] = bucketID(b.number, bucket)
		missing[ids[i]] = b
	}
	err := s.reader.query(ctx, `SELECT id, postings FROM search_buckets WHERE id {in_list}`, idList(ids)).each(func(scan scanner) error {
		var id ID
		var postings sql.RawBytes
		if err := scan((*int64)(&id), &postings); err != nil {
			return err
		}
		use(missing[id], postings)
		delete(missing, id)
		return nil
	})
	for _, b := range missing {
		b.readWhole = true
	}
	return err
}
