package store

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// inParts splits a filter into parts that together pick the same messages, but leave out most that the index says
// cannot match. They come newest first, or oldest first with Before, for as long as read wants more.
func (s *Store) inParts(ctx context.Context, f Filter, read func(part Filter) (more bool, err error)) error {
	needs := f.termNeeds()
	if needs == nil {
		_, err := read(f)
		return err
	}
	// A common match fills its page from the first few blocks.
	for rest, blocks := f.idRange(), 4; rest.first <= rest.last; blocks = min(4*blocks, 64) {
		stretches, err := s.nextStretches(ctx, f, needs, &rest, blocks)
		if err != nil {
			return err
		}
		if f.Before == 0 {
			slices.Reverse(stretches)
		}
		for _, stretch := range stretches {
			f.IDs, f.within = stretch.only, stretch.idRange
			if more, err := read(f); err != nil || !more {
				return err
			}
		}
	}
	return nil
}

// A termNeed is met by a message that has all the terms of any one of its alternatives.
type termNeed [][]term

// termNeeds are what the search index can check of a filter. There are none if a table's own index does as well.
func (f Filter) termNeeds() (needs []termNeed) {
	if f.IDs != nil || !f.needsSearchIndex() {
		return nil
	}
	for _, match := range f.matches() {
		var need termNeed
		for _, clue := range match {
			need = append(need, clue.terms)
		}
		needs = append(needs, need)
	}
	var terms []term
	add := func(wanted bool, t term) {
		if wanted {
			terms = append(terms, t)
		}
	}
	if f.App != nil {
		add(true, hashed(ownerField, findable(*f.App)))
	}
	add(f.Owner != "", hashed(ownerField, storable(f.Owner)))
	add(f.Bulk != 0, bulkTerm(f.Bulk))
	add(f.Reason != "", hashed(reasonField, findable(string(f.Reason))))
	add(f.Cause != "", hashed(causeField, findable(f.Cause)))
	add(slices.Contains([]Status{Queued, Scheduled, Pending, Delayed}, f.Status), unsentTerm)
	add(f.Status.Final() && !f.isByLastEvent(), hashed(statusField, string(f.Status)))
	add(f.isByLastEvent(), hashed(lastEventField, string(f.Status)))
	add(f.Lane != "", hashed(laneField, storable(string(f.Lane))))
	return append(needs, termNeed{terms})
}

// needsSearchIndex is false if a filter asks only for times and for either a bulk job or a status that has an index.
func (f Filter) needsSearchIndex() bool {
	return len(f.matches()) > 0 || f.Owner != "" || f.App != nil || f.Reason != "" || f.Cause != "" || !f.OutcomeSince.IsZero() ||
		f.Status == Sent || f.isByLastEvent() || f.Bulk != 0 && f.Status != ""
}

// isByLastEvent reports whether a filter tells apart what feedback has made of a result.
func (f Filter) isByLastEvent() bool {
	return f.Status != f.Status.stored() || f.Exactly && (f.Status == Sent || f.Status == Failed)
}

// idRange holds all that the filter picks.
func (f Filter) idRange() idRange {
	ids := idRange{1, maxID}
	if !f.Until.IsZero() {
		ids.last = idBoundUntil(f.Until)
	}
	if f.After != 0 && !f.ByFailure {
		ids.last = min(ids.last, f.After)
	}
	if f.Before != 0 && !f.ByFailure {
		ids.first = f.Before
	}
	return ids
}

// A stretch is messages that have to be read: all in a range, or only some of them.
type stretch struct {
	idRange
	only []ID
}

// mostListed bounds the ids that a stretch lists. A block with more is as quickly read whole.
const mostListed = blockSize / 4

// nextStretches takes so many blocks from one end of rest, and returns what is to be read there, oldest first.
func (s *Store) nextStretches(ctx context.Context, f Filter, needs []termNeed, rest *idRange, limit int) ([]stretch, error) {
	blocks, err := s.readyBlocks(ctx, *rest, f.Before != 0, limit)
	if err != nil {
		return nil, err
	}
	taken := *rest
	switch {
	case len(blocks) < limit:
		*rest = idRange{1, 0}
	case f.Before != 0:
		taken.last = blocks[limit-1].last
		rest.first = taken.last + 1
	default:
		taken.first = blocks[0].first
		rest.last = taken.first - 1
	}
	var earlier []*searchedBlock
	for _, b := range blocks {
		// An id's time is never before its message's, but the first release's ids are in an order of their own.
		if b.first < firstUUID || !b.last.Time().Before(f.Since) {
			b.candidates = everyPosition
		}
		if b.lastOutcome.Before(f.OutcomeSince) {
			earlier = append(earlier, b)
		}
	}
	if err := s.keepMeeting(ctx, earlier, termNeed{{newResultTerm}}); err != nil {
		return nil, err
	}
	if err := s.keepMeeting(ctx, blocks, needs...); err != nil {
		return nil, err
	}
	err = s.listCandidates(ctx, blocks)
	return stretchesOf(blocks, taken), err
}

// stretchesOf joins neighbours of a kind, since each stretch costs a query.
func stretchesOf(blocks []*searchedBlock, all idRange) (stretches []stretch) {
	add := func(next stretch) {
		if n := len(stretches) - 1; n >= 0 {
			last := &stretches[n]
			if last.only == nil && next.only == nil && last.last+1 == next.first ||
				last.only != nil && next.only != nil && len(last.only)+len(next.only) <= mostListed {
				last.last, last.only = next.last, append(last.only, next.only...)
				return
			}
		}
		stretches = append(stretches, next)
	}
	for _, b := range blocks {
		if all.first < b.first {
			add(stretch{idRange: idRange{all.first, b.first - 1}})
		}
		within := idRange{max(b.first, all.first), min(b.last, all.last)}
		if b.readWhole {
			add(stretch{idRange: within})
		} else if len(b.listed) > 0 {
			add(stretch{within, b.listed})
		}
		all.first = b.last + 1
	}
	if all.first <= all.last {
		add(stretch{idRange: all})
	}
	return stretches
}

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

// listCandidates finds their ids, in the blocks that have few.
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
		var open []*searchedBlock
		for i, b := range blocks {
			if left[i] != (bitmap{}) {
				open = append(open, b)
			}
		}
		if err := s.readTerm(ctx, open, t); err != nil {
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
