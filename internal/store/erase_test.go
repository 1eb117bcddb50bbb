package store_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mailq/internal/store"
)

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

func TestErasedReceiptsLeaveNoByteInTheFile(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	const start = `"bo@example.org  ,` // a whole number of base64's groups
	const owner = "b"                  // with some owners' keys SQLite leaves no copy behind; with this one's it does
	for key := range 400 {
		note := strings.Repeat("x", key*key%500) + `"`
		if key%2 == 0 {
			note = start + note
		}
		_, _, err := n.Accept(store.Acceptance{Once: store.NewOnce(owner, fmt.Sprint(key), []byte{1}), Note: []byte(note)})
		ok(t, err)
	}
	traces := func() int {
		content, err := os.ReadFile(n.options.Database)
		ok(t, err)
		return bytes.Count(content, base64.StdEncoding.AppendEncode(nil, []byte(start)))
	}
	n.close()
	equal(t, "stored", traces() >= 200, true)
	n = n.reopen()
	_, err := n.Erase(t.Context(), "bo@example.org")
	ok(t, err)
	var verdict string
	ok(t, n.direct().QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	equal(t, "the integrity check", verdict, "ok")
	n.close()
	equal(t, "traces", traces(), 0)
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
