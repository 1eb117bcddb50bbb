package store

import (
	"cmp"
	"context"
	"slices"
)

// Work on many rows is cut into batches, so that accepts never wait long behind it. Bytes count too, since
// SQLite zeroes what it deletes, which takes as much room in the log as writing it did.
const (
	batchSize  = 4 * maxRows
	batchBytes = 4 << 20
)

// inBatches changes all that a selection matches, newest first, and adds up the counts that change returns.
// The search runs outside the writer, so change must check again whatever can have changed since.
func (s *Store) inBatches(ctx context.Context, found *selection, change func(tx *txn, ids []ID) (int, error)) (total int, err error) {
	query := `SELECT ` + found.id + `, coalesce((SELECT size FROM messages sized WHERE sized.id = ` + found.id + `), 0)` +
		found.sql() + ` AND ` + found.id + ` < ? ORDER BY ` + found.id + ` DESC LIMIT ?`
	for below := cmp.Or(found.below, maxID); ; {
		ids, err := readBatch(s.query(ctx, query, append(slices.Clip(found.args), int64(below), batchSize)...), batchBytes)
		if err != nil || len(ids) == 0 {
			return total, err
		}
		below = ids[len(ids)-1]
		slices.Reverse(ids)
		changed, err := s.changeBatch(ids, change)
		if err != nil {
			return total, err
		}
		total += changed
	}
}

// changeBatch makes one commit, and gives change no more ids at a time than fit in a statement.
func (s *Store) changeBatch(ids []ID, change func(tx *txn, ids []ID) (int, error)) (changed int, err error) {
	err = s.change(func(tx *txn) error {
		changed = 0
		for chunk := range slices.Chunk(ids, maxRows) {
			n, err := change(tx, chunk)
			if err != nil {
				return err
			}
			changed += n
		}
		return nil
	})
	return changed, err
}

// changeMatching is inBatches for a filter, with the help of the search index.
func (s *Store) changeMatching(ctx context.Context, f Filter, change func(tx *txn, ids []ID) (int, error)) (total int, err error) {
	err = s.inParts(ctx, f, func(part Filter) (more bool, err error) {
		changed, err := s.inBatches(ctx, part.selection(s.Now()), change)
		total += changed
		return true, err
	})
	return total, err
}

// readBatch reads rows of an id and a size. It takes the first, and as many more as fit in so many bytes.
func readBatch(found rows, bytes int64) (ids []ID, err error) {
	err = found.each(func(scan scanner) error {
		var id ID
		var size int64
		err := scan((*int64)(&id), &size)
		if bytes -= size; len(ids) == 0 || bytes >= 0 {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}
