package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
)

// stopping names the origins that hold for an app's mail to an address.
func (n *node) stopping(app, address string) string {
	n.t.Helper()
	found, err := n.SuppressionsFor(n.t.Context(), app, address)
	ok(n.t, err)
	var origins []string
	for _, s := range found {
		origins = append(origins, string(s.Origin))
	}
	return strings.Join(origins, " ")
}

func (n *node) suppress(entries ...store.Suppression) int {
	n.t.Helper()
	added, _, err := n.Suppress(n.t.Context(), store.Suppressing{Entries: entries})
	ok(n.t, err)
	return added
}

func TestEvidenceCountsByWhenItHappenedAndNotByWhenItCame(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		const lifted store.Status = "lifted by a person"
		type step struct {
			kind    store.Status
			message store.ID
			minute  time.Duration // from now
		}
		bounce := step{store.Bounced, 1, -10}
		for name, c := range map[string]struct {
			steps []step
			want  string
		}{
			"twice":                      {[]step{bounce, bounce}, "bounce"},
			"later-delivery":             {[]step{bounce, {store.Delivered, 2, -5}}, ""},
			"earlier-delivery":           {[]step{bounce, {store.Delivered, 2, -15}}, "bounce"},
			"own-delivery":               {[]step{bounce, {store.Delivered, 1, -5}}, "bounce"},
			"delivery-between-bounces":   {[]step{bounce, {store.Bounced, 3, -1}, {store.Delivered, 2, -5}}, "bounce"},
			"old-bounce-after-delivery":  {[]step{bounce, {store.Delivered, 2, -5}, {store.Bounced, 3, -7}}, ""},
			"new-bounce-after-delivery":  {[]step{bounce, {store.Delivered, 2, -5}, {store.Bounced, 3, -1}}, "bounce"},
			"taken-and-then-returned":    {[]step{bounce, {store.Delivered, 2, -5}, {store.Bounced, 2, -5}}, "bounce"},
			"repeat-after-lifting":       {[]step{bounce, {kind: lifted}, bounce, {store.Bounced, 2, -5}}, ""},
			"new-bounce-after-lifting":   {[]step{bounce, {kind: lifted}, {store.Bounced, 2, 1}}, "bounce"},
			"retry":                      {[]step{bounce, {store.Requeued, 1, 0}, bounce}, ""},
			"complaint-outlasts-the-two": {[]step{{store.Complained, 1, -10}, {store.Delivered, 2, -5}, {store.Requeued, 1, 0}}, "complaint"},
		} {
			address, now := name+"@example.org", n.Now()
			for _, s := range c.steps {
				if s.kind == lifted {
					_, err := n.Lift(store.SuppressionFilter{Address: address})
					ok(t, err)
					continue
				}
				ok(t, n.ApplyEvidence(store.Evidence{Kind: s.kind, App: "shop", Address: address, Message: s.message, At: now.Add(s.minute * time.Minute)}))
			}
			equal(t, name, n.stopping("shop", strings.ToUpper(address)), c.want)
			equal(t, name+", for another app", n.stopping("", address), "")
		}
	})
}

func TestEveryNodeObeysASuppressionFromItsNextClaimOn(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		peer := n.peer()
		ctx, stop := context.WithCancel(t.Context())
		var following sync.WaitGroup
		following.Go(func() { peer.FollowSuppressions(ctx) })
		for round := range 10 {
			address := fmt.Sprintf("n%d@example.org", round)
			entry := store.Suppression{App: store.EveryApp, Address: address, Origin: store.OriginManual}
			equal(t, "added", n.suppress(entry, entry), 1)
			n.add(store.Draft{})
			peer.claim(1)
			equal(t, address, peer.stopping("shop", address), "manual")
		}
		stop()
		following.Wait()
	})
}

func TestAfterARestartOnlySuppressedAddressesCostAQuery(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		entries := make([]store.Suppression, 700) // more than one page of one version
		for i := range entries {
			entries[i] = store.Suppression{Address: fmt.Sprintf("n%d@example.org", i), Origin: store.OriginManual}
		}
		n.suppress(entries...)
		n = n.reopen()
		equal(t, "before the filter is read", n.MayBeSuppressed("ana@example.org"), true)
		ok(t, n.LoadSuppressed(t.Context()))
		for _, entry := range entries {
			equal(t, entry.Address, n.MayBeSuppressed(entry.Address), true)
		}
		equal(t, "any other", n.MayBeSuppressed("ana@example.org"), false)
	})
}

func TestOnlyOneMessageGetsATrial(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		entries := []store.Suppression{{Address: "ana@example.org", Origin: store.OriginBounce}}
		n.suppress(entries...)
		nodes, winners := []*node{n, n.peer()}, make(chan store.ID, 8)
		var asking sync.WaitGroup
		for message := range store.ID(cap(winners)) {
			asking.Go(func() {
				taken, err := nodes[message%2].TakeTrial(t.Context(), store.HighTrial(), []store.ID{entries[0].ID}, message+1)
				if ok(t, err); taken {
					winners <- message + 1
				}
			})
		}
		asking.Wait()
		equal(t, "trials", len(winners), 1)
		again, err := n.TakeTrial(t.Context(), store.HighTrial(), []store.ID{entries[0].ID}, <-winners)
		ok(t, err)
		equal(t, "for its second attempt", again, true)
	})
}

func TestATrialThatBouncesLiftsNothingWhicheverIsCommittedFirst(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		for _, order := range []string{"sent", "sent-bounced", "bounced-sent"} {
			entries := []store.Suppression{{Address: order + "@example.org", Origin: store.OriginBounce}}
			n.suppress(entries...)
			job, bounces := n.hold(store.Draft{}), []store.ID{entries[0].ID}
			_, err := n.TakeTrial(t.Context(), store.HighTrial(), bounces, job.ID)
			ok(t, err)
			for step := range strings.SplitSeq(order, "-") {
				if step == "sent" {
					n.settle(store.Settlement{Job: job, Status: store.Sent, Trials: bounces})
				} else {
					ok(t, n.ApplyEvidence(store.Evidence{Kind: store.Bounced, Address: entries[0].Address, Message: job.ID, At: n.Now()}))
				}
			}
			found, err := n.SuppressionsFor(t.Context(), "", entries[0].Address)
			ok(t, err)
			equal(t, order+": it will end", !found[0].EndsAt.IsZero(), order == "sent")
		}
	})
}
