package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func (m *mailq) answerBox(id string) shown {
	return m.visit("/admin/mail/"+id).one(".callout", "@example.org")
}

func TestAdminPagesTellEachRecipientsFate(t *testing.T) {
	t.Parallel()
	m, relay := withSecondTries(t)

	m.story("a cause stands beside its own recipient and reply", func(m *mailq) {
		waiting, mixed := m.mailTo("delivery_delayed", "ok", "busy"), m.mailTo("delivery_delayed", "gone", "tight")
		m.answerBox(waiting).says("Delayed for 1 of 2", "busy@example.org · The mailbox is not taking mail "+notTakingMail)
		m.flushUntilFailed(waiting, mixed)
		m.answerBox(mixed).says("gone@example.org · The address does not exist "+noSuchUser, "tight@example.org · The mailbox is full "+fullForNow)
	})

	m.story("a list says for how many it failed, or what became of the one searched for", func(m *mailq) {
		id := m.mailTo("failed", "first", "gone-second", "third")
		m.visit("/admin/mail/"+id).one(".heading", "").says("Failed for 1 of 3").saysNot("first@")
		m.visit("/admin/mail").one("tr", "Failed gone-second@example.org Failed for 1 of 3")
		m.visit("/admin/mail?q=third@example.org").one("tr", "Sent third@example.org")
	})

	m.story("a cause's export has only its own recipients, and another's are said to be elsewhere", func(m *mailq) {
		m.mailTo("failed", "gone", "full")
		elsewhere := m.mailTo("failed", "full-alone")
		cause := m.visit("/admin/failed").follow("The address does not exist")
		cause.follow("Export CSV").says("gone@example.org").saysNot("full@example.org")
		m.visit(cause.url.RequestURI()+"&q=full-alone@example.org").saysNot("may have been sent").
			one(".empty", "another cause").follow("The mailbox is full").lists(elsewhere)
	})

	m.story("the export for an address has no other", func(m *mailq) {
		m.mailTo("failed", "ok-fourth", "gone-fifth", "full-sixth")
		m.visit("/admin/failed?q=ok-fourth@example.org").follow("Export CSV").saysNot("gone-fifth@", "full-sixth@")
		found := m.visit("/admin/failed?q=full-sixth@example.org")
		found.follow("Export CSV").says("full-sixth@").saysNot("gone-fifth@")
		found.follow("The address does not exist").follow("Export CSV").saysNot("gone-fifth@")
	})

	m.story("only a domain is spelled as its owner does", func(m *mailq) {
		m.waitFor(m.send(plain("ok@example.org, xn--mller-kva@müller.de")), "sent")
		m.visit("/admin/mail?q=@mül").one("tr", "Sent xn--mller-kva@müller.de")
	})

	m.story("the Pending card leads to all that it counts", func(m *mailq) {
		pending := []string{m.mailTo("delivery_delayed", "busy1"), m.mailTo("delivery_delayed", "tight1")}
		m.admin("POST /queue/pause", "")
		pending = append(pending, m.mailTo("queued", "ok1"))
		m.visit("/admin").follow("Pending3").lists(pending...)
		m.admin("POST /queue/resume", "")
		m.flushUntilFailed(pending[:2]...)
		m.drain()
	})

	m.story("Try now says how it went", func(m *mailq) {
		refused, taken := m.mailTo("delivery_delayed", "busy2"), m.mailTo("delivery_delayed", "tight2")
		relay.SetScript(refusingByPrefix(map[string]string{"busy": notTakingMail}))
		after := m.visit("/admin").press("Try now")
		m.waitFor(refused, "failed")
		m.waitFor(taken, "sent")
		after.load(http.MethodGet, after.url.String(), nil).one(".bad", "some mail has failed").says("1 sent, 1 failed")
	})
}

func TestAdminPagesNameTheRelayThatAMailWaitsFor(t *testing.T) {
	t.Parallel()
	up := smtptest.Start(t, smtptest.Options{})
	down := smtptest.Start(t, smtptest.Options{Script: func(smtptest.Step) smtptest.Reply { return smtptest.Reply{Line: "421 4.3.2 Closed for the night"} }})
	with := settings{"RELAYS": "own,another"}
	for name, relay := range map[string]*smtptest.Server{"OWN": down, "ANOTHER": up} {
		with["RELAY_"+name+"_HOST"], with["RELAY_"+name+"_PORT"] = relay.Host(), strconv.Itoa(relay.Port())
		with["RELAY_"+name+"_FROM_DOMAINS"] = strings.ToLower(name) + ".example"
	}
	with["FROM"] = "app@own.example"
	m := newMailq(t, with).start()
	m.waitFor(m.send(plain("ana@example.org", fields{"from": "app@another.example"})), "sent")
	m.waitForLog(`"msg":"paused"`)
	m.visit("/admin/mail/"+m.send(plain("ana@example.org"))).says("its relay is not taking mail", "Closed for the night").saysNot("Waiting for its turn")
	m.visit("/admin").press("Try now").comesToSay("a relay still takes no mail").saysNot("it worked")
}

func TestPagesShowAPausedAddressAndTheLogDoesNot(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		const refusal = "450 4.7.1 <busy@example.org>: Rate limit exceeded"
		relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"busy": refusal})})
		m := serve(t, relay, settings{"DATABASE": database, "RETRY_MIN": "10s", "RETRY_MAX": "1h"})
		var last string
		for range 10 {
			last = m.send(plain("busy@example.org"))
		}
		m.waitForLog(`"msg":"paused"`)
		m.waitFor(m.send(plain("ana@example.org")), "sent")
		m.adminPage("/admin", "some mail is paused", "to one address", refusal, "What to do")
		m.adminPage("/admin/mail/"+last, "mail like it is paused", refusal, "Next probe")

		m.admin("POST /erase", `{"address":"busy@example.org"}`)
		if text := m.adminPage("/admin").body + m.log(); strings.Contains(text, "busy@") {
			t.Errorf("the address is still in\n%s", text)
		}
	})
}
