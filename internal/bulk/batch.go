package bulk

import (
	"context"
	"errors"
	"slices"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/store"
)

// A batch stops growing at either bound, so that other mail never waits long behind its commit.
const maxBatchRows, maxBatchBytes = 256, 2 << 20

// A batch is neighbouring rows, which are committed with the job's position after them.
type batch struct {
	drafts   []queue.Draft
	rows     []int // of the drafts
	rejected []Rejection
	lastRow  int
	bytes    int
}

func (r *run) makeBatches(ctx context.Context, batches chan<- *batch) error {
	rejectedBefore, err := r.rejectedRows(ctx)
	if err != nil {
		return err
	}
	// A batch takes at most half of the queue's room for bulk mail, so that the next one fits before the senders run dry.
	most := min(maxBatchRows, max(r.queue.BackgroundLimit()/2, 1))
	b := &batch{}
	handOver := func() error {
		r.reading.Store(false)
		defer r.reading.Store(true)
		select {
		case batches <- b:
			b = &batch{drafts: make([]queue.Draft, 0, most), rows: make([]int, 0, most)}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	err = r.eachRow(ctx, func(m *merge, next sheet.Row) error {
		if next.Number <= r.claim.LastRow {
			if _, rejected := slices.BinarySearch(rejectedBefore, next.Number); !rejected {
				m.remember(next)
			}
			return nil
		}
		b.add(r.claim.ID, m, next)
		if len(b.drafts) == most || len(b.drafts)+len(b.rejected) == maxBatchRows || b.bytes >= maxBatchBytes {
			return handOver()
		}
		return nil
	})
	if err != nil || b.lastRow == 0 {
		return err
	}
	return handOver()
}

// rejectedRows are those that earlier runs did not queue, and whose address a later row may therefore have.
func (r *run) rejectedRows(ctx context.Context) (rows []int, err error) {
	err = r.eachRejection(ctx, r.claim.ID, func(rejection Rejection) error {
		rows = append(rows, rejection.Row)
		return nil
	})
	return rows, err
}

func (b *batch) add(job queue.ID, m *merge, next sheet.Row) {
	b.lastRow = next.Number
	message, rejection := m.message(next)
	if rejection != nil {
		b.rejected = append(b.rejected, *rejection)
		return
	}
	draft := message.Draft()
	draft.Bulk, draft.Summary = job, withRow(draft.Summary, next.Number)
	b.drafts, b.rows, b.bytes = append(b.drafts, draft), append(b.rows, next.Number), b.bytes+len(draft.Payload)
}

// commit waits for as long as the queue, the disk or the daily limit has no room for bulk mail.
func (r *run) commit(ctx context.Context, b *batch) error {
	for w := (waiter{run: r, batch: b}); ctx.Err() == nil; {
		b.forget(mail.Erased{Is: r.claim.Erased})
		err := r.enqueue(ctx, b)
		switch limit, limited := errors.AsType[*queue.DailyLimitError](err); {
		case limited && limit.Left > 0:
			err = r.commit(ctx, b.cut(limit.Left))
		case limited:
			err = w.wait(ctx, ForDailyLimit)
		case errors.Is(err, queue.ErrFull):
			err = w.wait(ctx, ForRoom)
		case errors.Is(err, queue.ErrDiskFull):
			err = w.wait(ctx, ForDisk)
		case errors.Is(err, store.ErrBulkErasures):
			err = r.store.ReadErasures(ctx, r.claim)
		default:
			r.endAlone()
			return err
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *run) enqueue(ctx context.Context, b *batch) error {
	if err := r.committing.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer r.committing.Release(1)
	_, err := r.queue.Enqueue(ctx, queue.Request{
		Drafts: b.drafts, Background: true, Checkpoint: r.claim.Advance(b.lastRow, len(b.drafts), b.rejected),
	})
	return err
}

// cut moves the first n drafts, and the rejected rows among them, to a batch of their own.
func (b *batch) cut(n int) *batch {
	head := &batch{drafts: b.drafts[:n:n], rows: b.rows[:n:n], lastRow: b.rows[n-1]}
	inHead := func(r Rejection) bool { return r.Row <= head.lastRow }
	head.rejected = slices.DeleteFunc(slices.Clone(b.rejected), func(r Rejection) bool { return !inHead(r) })
	b.drafts, b.rows, b.rejected = b.drafts[n:], b.rows[n:], slices.DeleteFunc(b.rejected, inHead)
	return head
}

func (b *batch) scheduledAt() time.Time {
	if len(b.drafts) == 0 {
		return time.Time{}
	}
	return b.drafts[0].ScheduledAt
}

// forget rejects the rows of erased addresses, and keeps nothing of them but their numbers.
func (b *batch) forget(erased mail.Erased) {
	cause := sheet.ErrErased.Error()
	for i, rejection := range b.rejected {
		if erased.Is(rejection.Address) {
			b.rejected[i] = Rejection{Row: rejection.Row, Cause: cause}
		} else {
			b.rejected[i].Address, b.rejected[i].Cause = erased.Redact(rejection.Address), erased.Redact(rejection.Cause)
		}
	}
	for i, draft := range slices.Backward(b.drafts) {
		if slices.ContainsFunc(draft.Recipients, erased.Is) {
			b.rejected = append(b.rejected, Rejection{Row: b.rows[i], Cause: cause})
			b.drafts, b.rows = slices.Delete(b.drafts, i, i+1), slices.Delete(b.rows, i, i+1)
		}
	}
}
