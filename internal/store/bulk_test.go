package store_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

func (n *node) stageBulk(file string) store.ID {
	id, err := n.StageBulk(n.t.Context(), store.BulkJob{Owner: "app"}, []byte("instructions"), strings.NewReader(file))
	ok(n.t, err)
	return id
}

func (n *node) startBulk(file string) store.ID {
	id, err := n.StartBulk(n.stageBulk(file), nil)
	ok(n.t, err)
	return id
}

func (n *node) claimBulk() *store.BulkClaim {
	claim, err := n.ClaimBulk(n.t.Context())
	ok(n.t, err)
	return claim
}

func (n *node) advanceBulk(c *store.BulkClaim, lastRow int, rejected ...store.Rejection) error {
	_, _, err := n.Accept(store.Acceptance{Drafts: []store.Draft{filled(store.Draft{Bulk: c.ID})}, Checkpoint: c.Advance(lastRow, 1, rejected)})
	return err
}

func (n *node) bulkRows() (rows int) {
	ok(n.t, n.direct().QueryRow(`SELECT (SELECT count(*) FROM bulk_jobs) + (SELECT count(*) FROM bulk_chunks) + (SELECT count(*) FROM bulk_erasures)
		+ (SELECT count(*) FROM bulk_rejections) + (SELECT count(*) FROM tallies WHERE scope NOT IN ('mail', ''))`).Scan(&rows))
	return rows
}

func TestOneNodeRunsBulkJobsAndAnotherGoesOnWhereItDied(t *testing.T) {
	t.Parallel()
	options := store.Options{Database: storetest.Postgres(t), Lease: time.Hour}
	n := open(t, options)
	older := n.stageBulk("older")
	id := n.startBulk("file")
	first := n.claimBulk()
	ok(t, n.advanceBulk(first, 7))
	_, err := n.StartBulk(older, nil)
	ok(t, err)

	options.Lease = time.Millisecond // a new node waits one lease before it takes over
	peer := open(t, options)
	equal(t, "a second claim", peer.claimBulk(), nil)
	_, err = n.direct().Exec(`UPDATE bulk_jobs SET leased_until = 1`)
	ok(t, err)
	var second *store.BulkClaim
	testenv.Eventually(t, "the takeover", func() bool { second = peer.claimBulk(); return second != nil })
	equal(t, "its job and position", []int{int(second.ID), second.LastRow}, []int{int(id), 7})
	fails(t, n.advanceBulk(first, 8), store.ErrBulkLost)
	fails(t, n.RenewBulk(first), store.ErrBulkLost)
	equal(t, "totals", n.totals(), store.Totals{Unsent: 1})

	ok(t, peer.EndBulk(t.Context(), second, ""))
	equal(t, "the next job", peer.claimBulk().ID, older)
}

func TestABulkJobLeavesNothingOnceItsTimeIsUp(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		ctx, file := t.Context(), strings.Repeat("0123456789", 200_000)
		sweep := func(bodies, history time.Duration) {
			ok(t, n.Sweep(ctx, store.Retention{Bodies: bodies, History: history}))
		}
		id := n.startBulk(file)
		claim := n.claimBulk()
		ok(t, n.advanceBulk(claim, 3, store.Rejection{Row: 2, Address: "bad\x00", Cause: "bad"}))
		_, err := n.Erase(ctx, "gone@example.org")
		ok(t, err)
		fails(t, n.advanceBulk(claim, 4), store.ErrBulkErasures)
		sweep(0, 0)
		stored, err := io.ReadAll(n.BulkFile(ctx, id))
		ok(t, err)
		equal(t, "the file of a running job is whole", string(stored) == file, true)

		ok(t, n.EndBulk(ctx, claim, ""))
		sweep(time.Hour, time.Hour)
		equal(t, "rows for the job and its rejection", n.bulkRows(), 2)
		sweep(0, 0)
		equal(t, "rows while its mail is unsent", n.bulkRows(), 1)
		n.settle(store.Settlement{Job: n.claim(1)[0], Status: store.Sent})
		sweep(0, time.Hour)
		job, err := n.Bulk(ctx, "app", id)
		ok(t, err)
		equal(t, "its mail", job.Mail, store.Totals{Sent: 1})
		sweep(0, 0)
		equal(t, "rows in the end", n.bulkRows(), 0)

		n.stageBulk("never started")
		sweep(0, 0)
		equal(t, "rows of a fresh upload", n.bulkRows(), 3)
		_, err = n.direct().Exec(`UPDATE bulk_jobs SET created_at = 1`)
		ok(t, err)
		sweep(0, 0)
		equal(t, "rows of an abandoned upload", n.bulkRows(), 0)
	})
}
