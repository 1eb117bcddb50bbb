package store

import (
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"
)

// A Notice is feedback on its way into a message's history.
type Notice struct {
	Feedback
	row ID // in early_feedback, if it has had to wait
}

// IsStored reports whether the notice has had to wait.
func (n Notice) IsStored() bool { return n.row != 0 }

// Waited is zero for a notice that has just come.
func (n Notice) Waited(now time.Time) time.Duration {
	if n.row == 0 {
		return 0
	}
	return now.Sub(n.row.Time())
}

// A notice is tried again after as long as it has waited so far, within these bounds.
const (
	MinNoticeWait = 50 * time.Millisecond
	maxNoticeWait = 30 * time.Second
)

// storedFeedback writes Message as a number, since the text of a zero ID could not be read back.
type storedFeedback struct {
	Feedback
	Message int64
}

func (tx *txn) fileNotices(early, done []Notice) error {
	for _, n := range early {
		due := micros(tx.now.Add(min(max(n.Waited(tx.now), MinNoticeWait), maxNoticeWait)))
		if n.row == 0 {
			event, _ := json.Marshal(storedFeedback{n.Feedback, int64(n.Message)}) // plain data, so it cannot fail
			tx.insert(`early_feedback (id, due_at, event)`, int64(tx.store.ids.next(tx.now)), due, event)
		} else if _, err := tx.exec(`UPDATE early_feedback SET due_at = ? WHERE id = ?`, due, int64(n.row)); err != nil {
			return err
		}
	}
	var stored []ID
	for _, n := range done {
		if n.row != 0 {
			stored = append(stored, n.row)
		}
	}
	for ids := range slices.Chunk(stored, maxRows) {
		if _, err := tx.exec(`DELETE FROM early_feedback WHERE id IN `+placeholders(len(ids)), idArgs(ids)...); err != nil {
			return err
		}
	}
	return nil
}

// DueNotices returns some of the early notices that are due for another try. With none, it says when the next is,
// which is zero if none waits.
func (s *Store) DueNotices(ctx context.Context) (due []Notice, next time.Time, err error) {
	now := s.Now()
	err = s.query(ctx, `SELECT id, due_at, event FROM early_feedback ORDER BY due_at LIMIT ?`, pageSize).each(func(scan scanner) error {
		var row ID
		var at time.Time
		var event []byte
		if err := scan((*int64)(&row), asTime(&at), &event); err != nil {
			return err
		}
		// One that is due later than any can be was filed before the clock went back.
		if wait := at.Sub(now); wait <= 0 || wait > 2*maxNoticeWait {
			var f storedFeedback
			_ = json.Unmarshal(event, &f) // we wrote it, and at worst it names no message
			f.Feedback.Message = ID(f.Message)
			due = append(due, Notice{f.Feedback, row})
		} else if next.IsZero() {
			next = at
		}
		return nil
	})
	return due, next, err
}
