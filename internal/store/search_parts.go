package store

import (
	"context"
	"slices"
)

// inParts splits a filter into parts that together pick the same messages, but leave out most that the index says
// cannot match. They come newest first, or oldest first with Before, for as long as read wants more.
func (s *Store) inParts(ctx context.Context, f Filter, read func(part Filter) (more bool, err error)) error {
	if !f.needsSearchIndex() {
		_, err := read(f)
		return err
	}
	// A common match fills its page from the first few blocks.
	for rest, blocks := f.idRange(), 4; rest.first <= rest.last; blocks = min(4*blocks, 64) {
		stretches, err := s.nextStretches(ctx, f, &rest, blocks)
		if err != nil {
			return err
		}
		if f.Before == 0 {
			slices.Reverse(stretches)
		}
		for _, stretch := range stretches {
			part := f
			part.IDs, part.within = stretch.only, stretch.idRange
			if more, err := read(part); err != nil || !more {
				return err
			}
		}
	}
	return nil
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

// mostListed bounds the ids that a stretch lists.
const mostListed = blockSize / 4

// nextStretches takes so many blocks from one end of rest, and returns what is to be read there, oldest first.
func (s *Store) nextStretches(ctx context.Context, f Filter, rest *idRange, limit int) ([]stretch, error) {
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
	err = s.findCandidates(ctx, blocks, f)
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
		// A block that was made anew during the search may reach into what has been read.
		b.listed = slices.DeleteFunc(b.listed, func(id ID) bool { return id < within.first || id > within.last })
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
