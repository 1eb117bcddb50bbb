package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestAnAppsSettingsAreCheckedAndHoldItsMailAlone(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	for body, mention := range map[string]string{
		`{"name":"APP"}`: `"app" already`, `{"name":"a/b"}`: "letters", `{"name":"admin key"}`: "name", `{"name":"x","rate":"10"}`: "14/s",
		`{"name":"x","rate":10}`: "rate", `{"name":"x","daily_limit":-1}`: "daily_limit", `{"name":"x","daily_limit":"5"}`: "daily_limit",
		`{"name":"x","mode":"staging"}`: "live", `{"name":"x","allow_to":["*@example.org"]}`: "allow_to[0]", `{"name":"x","pause":true}`: "pause",
	} {
		m.call(adminKey, "POST /apps", body).refused(422, "validation_error", mention)
	}
	m.call(adminKey, "DELETE /apps/app", "").refused(422, "validation_error", "MAILQ_API_KEYS")
	m.call(adminKey, "GET /emails", "", "X-Mailq-App", "typo").refused(404, "not_found", "typo")
	m.call(adminKey, "POST /queue/pause", "", "X-Mailq-App", "").refused(422, "validation_error", "X-Mailq-App")

	m.admin("PATCH /apps/app", `{"paused":true,"daily_limit":2,"rate":"100 / s","allow_to":["Ada@Bücher.example","@Example.org"]}`).
		showing(`"rate":"100/s"`, `"allow_to":["ada@xn--bcher-kva.example","example.org"]`)
	held := m.send(plain("held@example.org"))
	m.send(plain("later@example.org", fields{"scheduled_at": "in 1 hour"}))
	m.stop()
	m.start().call(appKey, "POST /emails", plain("over@example.org")).refused(429, "daily_limit", "")
	m.waitFor(m.sendAs(otherKey, plain("free@example.org")), "sent")
	m.admin("POST /apps/app/cancel", "").showing(`"count":2`)
	m.admin("PATCH /apps/app", `{"paused":false,"daily_limit":null}`).showing(`"daily_limit":null`, `"rate":"100/s"`)
	m.waitFor(m.send(plain("resumed@example.org")), "sent")
	m.waitFor(held, "canceled")
	expectDelivered(t, relay, "free@example.org", "resumed@example.org")
	today := time.Now().UTC().Format(time.DateOnly)
	m.admin("GET /apps/app/usage?until="+today, "").showing(`{"day":"` + today + `","accepted":3,"sent":1,"failed":0`)
}

func TestDeletingAPausedAppSendsNoneOfItsMail(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	_, token := m.newKey("my shop")
	m.giveDomain("my shop", "shop.example")
	m.admin("PATCH /apps/my%20shop", `{"paused":true}`)
	id := m.sendAs(token, plain("held@example.org", fields{"from": "a@shop.example"}))
	m.admin("DELETE /apps/my%20shop", "")
	m.call(token, "GET /emails", "").expect(http.StatusForbidden)
	m.waitFor(id, "canceled")
	m.waitFor(m.send(plain("free@example.org", fields{"from": "a@shop.example"})), "sent")
	expectDelivered(t, relay, "free@example.org")
}

func TestADeletedAppsMailIsNotTriedAgainUnlessTheAppIsMadeAnew(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	inHand, deleted := make(chan struct{}), make(chan struct{})
	relay := smtptest.Start(t, smtptest.Options{Script: func(s smtptest.Step) smtptest.Reply {
		switch {
		case mended.Load() || s.Stage != smtptest.RCPT:
			return smtptest.Reply{}
		case s.Recipient != "in-hand@example.org":
			return smtptest.Reply{Line: "550 5.1.1 No such user"}
		}
		mended.Store(true)
		close(inHand)
		<-deleted
		return smtptest.Reply{Line: "451 4.2.0 Greylisted"}
	}})
	m := serve(t, relay, settings{"RETRY_MIN": "10ms"})
	_, token := m.newKey("shop")
	send := func(to string) string { return m.sendAs(token, plain(to)) }
	dead := send("dead@example.org")
	m.waitFor(dead, "failed")
	deferred := send("in-hand@example.org")
	<-inHand
	m.admin("DELETE /apps/shop", "")
	close(deleted)
	m.admin("POST /dead-letters/retry", `{"all":true}`)
	m.waitFor(deferred, "canceled")
	m.waitFor(dead, "canceled")

	_, token = m.newKey("shop")
	m.waitFor(send("anew@example.org"), "sent")
	expectDelivered(t, relay, "anew@example.org")
}

func TestAPausedAppsMailIsNotLate(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.admin("PATCH /apps/app", `{"paused":true}`)
	m.send(plain("held@example.org"))
	m.call("", "GET /health/queue?max_age=0s", "").expect(http.StatusOK).showing(`"pending":1`)
	m.admin("POST /queue/pause", "")
	m.admin("PATCH /apps/app", `{"paused":false}`)
	m.call("", "GET /health/queue?max_age=0s", "").expect(http.StatusServiceUnavailable)
}

func TestKeysDomainsAndPausesHoldOnEveryNode(t *testing.T) {
	t.Parallel()
	nodes, relays := startNodes(t, 2, storetest.Postgres(t))
	first, second := nodes[0], nodes[1]
	id, token := first.newKey("shop")
	second.giveDomain("shop", "other.example") // at once, though that node has yet to look
	second.admin("PATCH /apps/shop", `{"paused":true}`)
	second.giveDomain("shop", "shop.example") // a node that knows of this domain knows of the pause
	request := plain("ada@example.org", fields{"from": "a@shop.example"})
	await := func(m *mailq, key string, status int) {
		t.Helper()
		testenv.Eventually(t, "the other node to follow", func() bool {
			return m.call(key, "POST /emails", plain("nobody@example.org", fields{"from": "a@shop.example", "scheduled_at": "in 1 day"})).status == status
		})
	}
	await(first, appKey, http.StatusForbidden)
	second.sendAs(token, request)
	first.admin("DELETE /api-keys/"+id, "")
	await(second, token, http.StatusForbidden)
	if copies := copiesByAddress(relays...); len(copies) > 0 {
		t.Errorf("a paused app sent %v", copies)
	}
	first.admin("PATCH /apps/shop", `{"paused":false}`)
	first.drain()
	if copies := copiesByAddress(relays...); copies["ada@example.org"] != 1 {
		t.Errorf("the relays got %v", copies)
	}
}
