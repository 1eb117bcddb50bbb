package store_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

func TestErasureIsFinishedForMailThatWasUnsentAndSparesLaterMail(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		fromBo := store.Draft{Payload: []byte("from bo@example.org")}
		n.addAll(drafts(600)) // more than a page
		held, dead := n.hold(fromBo), n.addWith(fromBo, store.Settlement{Status: store.Failed})
		_, err := n.Erase(t.Context(), "Bo@example.org")
		ok(t, err)
		ok(t, n.Sweep(t.Context(), anHour))
		equal(t, "bodies", []bool{n.hasPayload(held.ID), n.hasPayload(dead)}, []bool{true, false})

		later := n.addWith(fromBo, store.Settlement{Status: store.Sent})
		webhook := filled(store.Draft{Lane: store.Webhooks, Subject: store.WebhookSubject("email.sent", held.ID), Payload: []byte(`{"from":"bo@example.org"}`)})
		outcome := n.settle(store.Settlement{Job: held, Status: store.Sent, History: []byte(`{"reply":"250 bo@example.org"}`), Then: []store.Draft{webhook}})
		ok(t, n.Sweep(t.Context(), anHour))
		equal(t, "bodies", []bool{n.hasPayload(held.ID), n.hasPayload(later)}, []bool{false, true})
		equal(t, "history", string(n.get(held.ID).History), `{"reply":"250 [erased]"}`)
		posted, err := n.Payload(t.Context(), outcome.Added[0].ID)
		ok(t, err)
		equal(t, "webhook", string(posted), `{"from":""}`)
	})
}

func TestErasureBlanksReceiptsAndFeedbackThatWaits(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		once := store.NewOnce("shop", "key", []byte("request"))
		_, _, err := n.Accept(store.Acceptance{Drafts: drafts(1), Once: once, Note: []byte(`{"error":"not bo@example.org"}`)})
		ok(t, err)
		early := store.Notice{Feedback: store.Feedback{Kind: store.Bounced, RelayID: "unknown", Reply: "550 bo@example.org"}}
		_, err = n.Revise(nil, []store.Notice{early}, nil, nil)
		ok(t, err)

		_, err = n.Erase(t.Context(), "bo@example.org")
		ok(t, err)
		receipt, err := n.Receipt(t.Context(), once)
		ok(t, err)
		equal(t, "note", string(receipt.Note), `{"error":"not [erased]"}`)
		var event string
		ok(t, n.direct().QueryRow(`SELECT event FROM early_feedback`).Scan(&event))
		equal(t, "blanked in "+event, strings.Contains(event, `"550 [erased]"`), true)
	})
}

func TestErasureLeavesMailToAnAddressThatOnlyEndsAlike(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		var ids []store.ID
		for _, to := range []string{"jo__bo@example.org", "-bo@example.org", "x&bo@example.org", "jo=bo@example.org", "sales/bo@example.org"} {
			ids = append(ids, n.addWith(store.Draft{Recipients: []string{to}, Payload: []byte("To: " + to)}, store.Settlement{Status: store.Failed}))
		}
		_, err := n.Erase(t.Context(), "bo@example.org")
		ok(t, err)
		for _, id := range ids {
			equal(t, "the body of mail to "+n.get(id).Recipients[0], n.hasPayload(id), true)
		}
	})
}

func TestEraseTakesAllToAnAddressWhateverItsState(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		toBo := store.Draft{Recipients: []string{"ana@example.org", "Bo@example.org"}}
		hook := filled(store.Draft{Lane: webhooks, Recipients: toBo.Recipients})
		erased := n.addAll(slices.Repeat([]store.Draft{filled(toBo)}, 200))
		erased = append(erased, n.addWith(toBo, store.Settlement{Status: store.Sent, Then: []store.Draft{hook}}), n.addWith(toBo, store.Settlement{Status: store.Failed}))
		inFlight := n.hold(toBo)
		kept := n.add(store.Draft{Subject: "bo@example.org", Recipients: []string{"ana@example.org", "jimbo@example.org"}})

		count, err := n.Erase(t.Context(), "bo@EXAMPLE.org")
		ok(t, err)
		equal(t, "erased", count, 203)
		equal(t, "a later outcome is recorded", n.settle(store.Settlement{Job: inFlight, Status: store.Sent, Then: []store.Draft{hook}}).Recorded, false)
		sameIDs(t, "left", n.find(store.Filter{}), kept)
		sameIDs(t, "left to the other recipient", n.find(store.Filter{Address: "ana@example.org"}), kept)
		equal(t, "a payload is left", slices.ContainsFunc(erased, n.hasPayload), false)
		equal(t, "totals", n.totals(), store.Totals{Unsent: 1})
		sameIDs(t, "claimed", jobIDs(n.claim(9)), kept)
	})
}

func TestEraseRacingWithRequeueLeavesNoJobBehind(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: storetest.Postgres(t)})
	peer := n.peer()
	for range 20 {
		n.addWith(store.Draft{}, store.Settlement{Status: store.Failed})
		requeued := make(chan error)
		go func() {
			_, _, err := peer.Requeue(t.Context(), store.Filter{}, nil)
			requeued <- err
		}()
		_, err := n.Erase(t.Context(), "ana@example.org")
		ok(t, errors.Join(err, <-requeued))
		equal(t, "totals", n.totals(), store.Totals{})
	}
}
