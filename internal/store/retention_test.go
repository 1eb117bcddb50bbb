package store_test

import (
	"slices"
	"testing"
	"time"

	"mailq/internal/store"
)

func TestRetentionTakesBodiesThenHistoryAndNeverUnsentMail(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		sent, canceled := n.addWith(store.Draft{}, store.Settlement{Status: store.Sent}), n.add(store.Draft{})
		n.cancel(only(canceled))
		dead := n.addWith(store.Draft{}, store.Settlement{Status: store.Failed})
		once := store.NewOnce("app", "key", []byte("request"))
		receipt, _, err := n.Accept(store.Acceptance{Drafts: drafts(1), Once: once})
		ok(t, err)
		unsent := []store.ID{
			receipt.IDs[0], n.hold(store.Draft{}).ID, n.add(store.Draft{ScheduledAt: n.inAnHour()}),
			n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()}),
		}
		all := append([]store.ID{sent, canceled, dead}, unsent...)

		const moment = time.Microsecond
		for _, step := range []struct {
			keep            store.Retention
			records, bodies []store.ID
		}{
			{store.Retention{Bodies: time.Hour, History: time.Hour, Dead: time.Hour}, all, all},
			{store.Retention{Bodies: moment, History: time.Hour}, all, all[2:]},
			{store.Retention{Bodies: moment, History: moment}, all[2:], all[2:]},
			{store.Retention{Bodies: moment, History: moment, Dead: moment}, unsent, unsent},
		} {
			ok(t, n.Sweep(t.Context(), step.keep))
			sameIDs(t, "records", n.find(store.Filter{}), step.records...)
			sameIDs(t, "bodies", slices.DeleteFunc(slices.Clone(all), func(id store.ID) bool { return !n.hasPayload(id) }), step.bodies...)
		}
		equal(t, "totals", n.totals(), store.Totals{Unsent: 4})
		_, err = n.Receipt(t.Context(), once)
		ok(t, err)
	})
}

var anHour = store.Retention{Bodies: time.Hour, History: time.Hour}

func TestADeadWebhookGoesWithItsMail(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		webhookOf := func(mail store.ID) store.Draft {
			return store.Draft{Lane: store.Webhooks, Subject: store.WebhookSubject("email.sent", mail)}
		}
		failed := store.Settlement{Status: store.Failed}
		sent, dead := n.addWith(store.Draft{}, store.Settlement{Status: store.Sent}), n.addWith(store.Draft{}, failed)
		ofSent, ofDead, unsent := n.addWith(webhookOf(sent), failed), n.addWith(webhookOf(dead), failed), n.add(webhookOf(sent))
		alert := n.addWith(store.Draft{Lane: "slack", Subject: webhookOf(sent).Subject}, failed)

		ok(t, n.Sweep(t.Context(), anHour))
		sameIDs(t, "within the history", n.find(store.Filter{}), sent, dead, ofSent, ofDead, unsent, alert)
		ok(t, n.Sweep(t.Context(), store.Retention{}))
		sameIDs(t, "past it", n.find(store.Filter{}), dead, ofDead, unsent, alert)
		_, err := n.DeleteDead(t.Context(), only(dead))
		ok(t, err)
		ok(t, n.Sweep(t.Context(), anHour))
		sameIDs(t, "after the dead letter was deleted", n.find(store.Filter{}), unsent, alert)
	})
}
