package store_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
)

func sharing(pieces ...[]byte) (shared []*store.Content) {
	for _, data := range pieces {
		shared = append(shared, store.NewContent(sha256.Sum256(data), data))
	}
	return shared
}

func (n *node) hasContent(owner string, data []byte) bool {
	n.t.Helper()
	stored, err := n.Content(n.t.Context(), owner, sha256.Sum256(data))
	if errors.Is(err, store.ErrNotFound) {
		return false
	}
	ok(n.t, err)
	equal(n.t, "the content is whole", bytes.Equal(stored, data), true)
	return true
}

func TestSharedContentCountsInAJobsSizeButLeavesItsPayloadInline(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		pieces := [][]byte{{}, noise(100), noise(store.MaxInline + 1), noise(100), noise(5 * store.MaxInline)}
		n.add(store.Draft{Owner: "shop", Shared: sharing(pieces...)})
		job := n.claim(1)[0]
		equal(t, "payload", string(job.Payload), "payload")
		equal(t, "size", job.Size, len("payload")+len(slices.Concat(pieces...)))
		for _, piece := range pieces {
			equal(t, "its owner finds it", n.hasContent(job.Owner, piece), true)
			equal(t, "another finds it", n.hasContent("blog", piece), false)
		}
	})
}

func TestSharedContentGoesWithItsLastPayloadAndNotBefore(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		const forever = 1000 * time.Hour
		sweep := func(keep store.Retention) func() error { return func() error { return n.Sweep(t.Context(), keep) } }
		for name, way := range map[string]struct {
			status store.Status
			remove func() error
		}{
			"bodies":  {store.Sent, sweep(store.Retention{History: forever})},
			"history": {store.Canceled, sweep(store.Retention{Bodies: forever})},
			"dead":    {store.Failed, sweep(store.Retention{Bodies: forever, History: forever, Dead: 1})},
			"deleted": {store.Failed, func() error { _, err := n.DeleteDead(t.Context(), store.Filter{}); return err }},
			"erased":  {store.Sent, func() error { _, err := n.Erase(t.Context(), "ana@example.org"); return err }},
		} {
			file := noise(3*store.MaxInline + len(name))
			draft := store.Draft{Owner: name, Shared: sharing(file), Recipients: []string{"bo@example.org"}}
			last := n.hold(draft)
			n.add(store.Draft{Owner: "another", Shared: draft.Shared, Recipients: draft.Recipients})
			draft.Recipients = nil
			n.addWith(draft, store.Settlement{Status: way.status})
			ok(t, way.remove())
			equal(t, name+": kept for unsent mail", n.hasContent(name, file), true)

			n.settle(store.Settlement{Job: last, Status: store.Sent})
			n.addWith(draft, store.Settlement{Status: way.status})
			ok(t, n.Sweep(t.Context(), store.Retention{Bodies: forever, History: forever}))
			ok(t, way.remove())
			if way.status == store.Failed || name == "erased" {
				equal(t, name+": kept for sent mail", n.hasContent(name, file), true)
				ok(t, n.Sweep(t.Context(), store.Retention{}))
			}
			equal(t, name+": kept for nobody", n.hasContent(name, file), false)
			equal(t, name+": kept for another owner", n.hasContent("another", file), true)
		}
		_, err := n.Erase(t.Context(), "bo@example.org")
		ok(t, err)
		equal(t, "rows left", n.number(`SELECT (SELECT count(*) FROM contents) + (SELECT count(*) FROM parts) + (SELECT count(*) FROM content_uses)`), 0)
	})
}

func TestNodesThatAcceptAndSweepAtOnceNeitherLoseNorLeaveContent(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		var nodes sync.WaitGroup
		for _, peer := range []*node{n, n.peer(), n.peer()} {
			nodes.Go(func() {
				for round := range 60 {
					piece := noise(100 + round/20)
					job := peer.hold(store.Draft{Shared: sharing(piece)})
					equal(t, "unsent mail has its content", peer.hasContent("", piece), true)
					peer.settle(store.Settlement{Job: job, Status: store.Failed})
					_, err := peer.DeleteDead(t.Context(), only(job.ID))
					ok(t, err)
				}
			})
		}
		nodes.Wait()
		equal(t, "contents left", n.number(`SELECT count(*) FROM contents`), 0)
	})
}

func TestManyMessagesStoreTheirFileOnce(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		size := `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`
		if n.Shared() {
			size = `SELECT pg_database_size(current_database())`
		}
		before := n.number(size)
		for range 4 {
			n.addAll(slices.Repeat([]store.Draft{filled(store.Draft{Shared: sharing(noise(200 << 10))})}, 250))
		}
		if added := n.number(size) - before; added > 1_500_000 {
			t.Errorf("1,000 messages added %d bytes", added)
		}
	})
}
