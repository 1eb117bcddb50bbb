package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"mailq/internal/store"
)

func TestPayloadsOfAnySizeComeBackWholeAndGoWhole(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		for _, size := range []int{1, store.MaxInline, store.MaxInline + 1, 12 * store.MaxInline} {
			payload := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(payload[:size/2]) // half of it compresses
			n.add(store.Draft{Payload: payload})
			job := n.claim(1)[0]
			equal(t, fmt.Sprint("a claim brings ", size, " bytes"), bytes.Equal(job.Payload, payload), size <= store.MaxInline)
			stored, err := n.Payload(t.Context(), job.ID)
			ok(t, err)
			equal(t, fmt.Sprint(size, " bytes read back"), bytes.Equal(stored, payload), true)
			n.settle(store.Settlement{Job: job, Status: store.Sent})
			ok(t, n.Sweep(t.Context(), store.Retention{}))
			equal(t, "a part is left", n.hasPayload(job.ID), false)
		}
	})
}

func TestAnAddressIsFoundAndErasedInAndBeyondTheIndex(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		var wanted []store.ID
		for batch := range 4 {
			crowd := make([]string, 700)
			for i := range crowd {
				crowd[i] = fmt.Sprintf("customer%d-%d@example.org", batch, i)
			}
			n.add(store.Draft{Recipients: crowd})
			wanted = append([]store.ID{n.add(store.Draft{Recipients: []string{"Regular@example.org"}})}, wanted...)
		}
		n.ShrinkIndex(3, 0)
		ok(t, n.UpdateIndex(t.Context()))
		sameIDs(t, "found", recordIDs(n.list(store.Filter{Address: "regular@example.org"})), wanted...)
		erased, err := n.Erase(t.Context(), "regular@example.org")
		ok(t, err)
		equal(t, "erased", erased, len(wanted))
		equal(t, "messages left", len(n.list(store.Filter{})), 4)
	})
}
