package store_test

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

func TestWhatIsAcceptedComesBackWhole(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		small := filled(store.Draft{
			Owner: "app", Bulk: 7, Priority: 1, ExpiresIn: time.Hour, Subject: "NUL \x00 and \xff",
			Recipients: []string{"Ana@example.org", "ana@example.org", "bö@example.org"}, Payload: []byte("\x00\xff\r\n"),
		})
		large := filled(store.Draft{Owner: "app", Bulk: 7, Priority: 1, Payload: bytes.Repeat([]byte("x"), store.MaxInline+1)})
		before := n.Now()
		ids := n.addAll([]store.Draft{small, large})
		n = n.reopen()

		r := n.get(ids[0])
		if r.CreatedAt.Before(before) || r.CreatedAt.After(before.Add(time.Minute)) {
			t.Errorf("created at %v, but accepted at %v", r.CreatedAt, before)
		}
		equal(t, "record", r, store.Record{
			ID: ids[0], Lane: store.Mail, Owner: "app", Bulk: 7, Priority: 1, Size: 4, CreatedAt: r.CreatedAt, DueAt: r.CreatedAt,
			Status: store.Queued, Recipients: small.Recipients, Summary: small.Summary,
		})

		bulk := breaker.Stream{App: "app", Priority: 1, Bulk: 7}.Group()
		jobs := n.demand(store.Demand{Track: store.Track{Owner: "app", Priority: 1, Group: bulk}, Jobs: 9}).Jobs
		sameIDs(t, "claimed", jobIDs(jobs), ids...)
		job := jobs[0]
		equal(t, "payload and summary", [][]byte{job.Payload, job.Summary}, [][]byte{small.Payload, small.Summary})
		equal(t, "recipients", job.Recipients, small.Recipients)
		equal(t, "bulk", job.Bulk, 7)
		equal(t, "times", []time.Time{job.Date, job.FirstDueAt, job.ExpiresAt}, []time.Time{r.CreatedAt, r.CreatedAt, r.CreatedAt.Add(time.Hour)})
		equal(t, "may have been sent", job.MaybeSent, false)

		equal(t, "bytes that came with the large job, and its size", []int{len(jobs[1].Payload), jobs[1].Size}, []int{0, len(large.Payload)})
		payload, err := n.Payload(t.Context(), ids[1])
		ok(t, err)
		equal(t, "the large payload is whole", bytes.Equal(payload, large.Payload), true)
	})
}

func TestARepeatedKeyGetsTheFirstAnswerAndAddsNothing(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		once := store.NewOnce("app", "key", []byte("request"))
		_, err := n.Receipt(t.Context(), once)
		fails(t, err, store.ErrNotFound)

		nodes, receipts := []*node{n, n.peer()}, make([]store.Receipt, 16)
		var racers sync.WaitGroup
		for i := range receipts {
			racers.Go(func() {
				var err error
				if receipts[i], _, err = nodes[i%2].Accept(store.Acceptance{Drafts: drafts(2), Once: once, Note: []byte{byte(i)}}); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		first, err := n.Receipt(t.Context(), once)
		ok(t, err)
		equal(t, "receipts", receipts, slices.Repeat([]store.Receipt{first}, len(receipts)))
		sameIDs(t, "messages", n.find(store.Filter{}), first.IDs...)

		again, jobs, err := n.Accept(store.Acceptance{Drafts: drafts(2), Once: once, Limits: store.Limits{Limit: 1}})
		ok(t, err)
		equal(t, "the answer of a full queue", again, first)
		sameIDs(t, "its jobs", jobIDs(jobs))

		_, _, err = n.Accept(store.Acceptance{Drafts: drafts(1), Once: store.NewOnce("app", "key", []byte("another request"))})
		fails(t, err, store.ErrKeyReused)
		_, _, err = n.Accept(store.Acceptance{Drafts: drafts(1), Once: store.NewOnce("other", "key", []byte("another request"))})
		ok(t, err)
		equal(t, "totals", n.totals(), store.Totals{Unsent: 3})
	})
}

func TestTheLimitRefusesARequestWholeAndLeavesItsKeyUnused(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.add(store.Draft{Lane: webhooks})
		var crowd sync.WaitGroup
		for range 20 {
			crowd.Go(func() {
				if _, _, err := n.Accept(store.Acceptance{Drafts: drafts(2), Limits: store.Limits{Limit: 7}}); err != nil && !errors.Is(err, store.ErrFull) {
					t.Error(err)
				}
			})
		}
		crowd.Wait()
		equal(t, "totals", n.totals(), store.Totals{Unsent: 6})

		peer, pair := n.peer(), store.Acceptance{Drafts: drafts(2), Limits: store.Limits{Limit: 7}, Once: store.NewOnce("app", "key", []byte("request"))}
		_, _, err := peer.Accept(pair)
		fails(t, err, store.ErrFull)
		n.settle(store.Settlement{Job: n.claim(1)[0], Status: store.Sent})
		_, _, err = peer.Accept(pair)
		ok(t, err)
		equal(t, "totals", n.totals(), store.Totals{Unsent: 7, Sent: 1})
	})
}

// checkpoint runs do inside a commit.
func checkpoint[F ~func(T) error, T any](do func() error) F { return func(T) error { return do() } }

func TestABadWriteFailsAloneAndLeavesNothing(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		job, broken := n.hold(store.Draft{}), errors.New("broken")
		const writers = 40
		var started, done sync.WaitGroup
		started.Add(writers)
		errs := make([]error, writers)
		// While this commit waits, the others pile up behind it.
		pileUp := sync.OnceFunc(func() {
			for i := range writers {
				done.Go(func() {
					a := store.Acceptance{Drafts: drafts(1), Once: store.NewOnce("app", string(rune(i)), []byte("request"))}
					started.Done()
					switch {
					case i == 1:
						errs[i] = n.Settle([]store.Settlement{{Job: job, Status: store.Sent}})
						return
					case i%10 == 0:
						a.Checkpoint = checkpoint[store.Checkpoint](func() error { return broken })
					}
					_, _, errs[i] = n.Accept(a)
				})
			}
			started.Wait()
		})
		_, _, err := n.Accept(store.Acceptance{Drafts: drafts(1), Checkpoint: checkpoint[store.Checkpoint](func() error { pileUp(); return nil })})
		ok(t, err)
		done.Wait()

		for i, err := range errs {
			if i%10 != 0 {
				ok(t, err)
				continue
			}
			fails(t, err, broken)
			_, err = n.Receipt(t.Context(), store.NewOnce("app", string(rune(i)), []byte("request")))
			fails(t, err, store.ErrNotFound)
		}
		equal(t, "totals", n.totals(), store.Totals{Unsent: 36, Sent: 1})
		equal(t, "jobs", len(n.claim(100)), 36)
	})
}
