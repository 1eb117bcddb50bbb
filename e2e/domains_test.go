package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/smtp"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/dnstest"
	"mailq/internal/testenv/smtptest"
)

type domain struct {
	ID, Status string
	Records    []struct{ Record, Name, Value, Status, Message string }
}

// giveDomain gives a domain to an app.
func (m *mailq) giveDomain(app, name string) domain {
	m.t.Helper()
	return parse[domain](m.call(adminKey, "POST /domains", fields{"name": name}.String(), "X-Mailq-App", app).expect(http.StatusCreated))
}

// newKey makes a key for an app, and the app if it is new.
func (m *mailq) newKey(app string) (id, token string) {
	m.t.Helper()
	key := parse[struct{ ID, Token string }](m.call(adminKey, "POST /api-keys", fields{"name": app}.String()).expect(http.StatusCreated))
	return key.ID, key.Token
}

func TestAnAppCannotSendAsAnothersDomainByAnyWayIn(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, submissionOn)
	m.giveDomain("other", "Bücher.example")
	const theirs = "a@xn--bcher-kva.example"

	for _, claim := range []fields{
		{"from": theirs}, {"from": "a@BÜCHER.Example"}, {"from": "A <a@news.XN--bcher-kva.example>"}, {"from": "a@bu\u0308cher\u3002example"},
		{"from": "a@ｂücher.example"}, {"headers": fields{"sender": theirs}}, {"headers": fields{"Sender": "A <a@XN--BCHER-KVA.example>"}},
		{"headers": fields{"Return-Path": "<" + theirs + ">"}}, {"headers": fields{"Resent-From": theirs}}, {"headers": fields{"resent-sender": theirs}},
	} {
		request := plain("ada@example.org", claim)
		m.call(appKey, "POST /emails", request).refused(http.StatusForbidden, "domain_not_allowed", "another app")
		m.call(appKey, "POST /emails/batch", batchOf(plain("bob@example.org"), request)).refused(http.StatusForbidden, "domain_not_allowed", "emails[1]")
		m.call(appKey, "POST /emails/batch", batchOf(request), "X-Batch-Validation", "permissive").expect(http.StatusAccepted).showing("another app")
		m.postBulk("email\ncy@example.org\n", plain("", claim, fields{"to": nil})).refused(http.StatusForbidden, "domain_not_allowed", "another app")
	}
	m.call(adminKey, "POST /emails", plain("ada@example.org", fields{"from": theirs})).refused(http.StatusForbidden, "domain_not_allowed", "X-Mailq-App")

	session := m.submitter("")
	for _, claim := range [][2]string{
		{theirs, "From: a@example.com"}, {"a@BÜCHER.example", "From: a@example.com"}, {"", "From: " + theirs},
		{"a@example.com", "from : A <a@Bücher.example>"}, {"a@example.com", "From: a@example.com\r\nSender: " + theirs},
		{"a@example.com", "From: a@example.com\r\nFrom: " + theirs}, {"a@example.com", "From: " + theirs + "\r\nFrom: a@example.com"},
		{"a@example.com", "From: a@example.com,\r\n " + theirs}, {"a@example.com", "From: Team: a@example.com, " + theirs + ";"},
		{"a@example.com", "From: " + theirs + "."}, {"a@example.com", "From: a@(x)xn--bcher-kva.example"}, {theirs, "Subject: no From"},
		{"a@example.com", "Resent-From: " + theirs + "\r\nFrom: a@example.com"}, {"a@example.com", "Resent-Sender: " + theirs + "\r\nFrom: a@example.com"},
	} {
		session.say("MAIL FROM:<"+claim[0]+"> SMTPUTF8\r\nRCPT TO:<di@example.org>\r\nDATA\r\n", 250, 250, 354)
		session.say(claim[1]+"\r\n\r\nHello\r\n.\r\n", 55) // refused for good
	}

	// A lookalike is nobody's, and the owner has every spelling and subdomain, but no other domain.
	m.send(plain("ok1@example.org", fields{"from": "a@mybücher.example"}))
	m.sendAs(otherKey, plain("ok2@example.org", fields{"from": "a@News.BÜCHER.example"}))
	m.call(adminKey, "POST /emails", plain("ok3@example.org", fields{"from": theirs}), "X-Mailq-App", "other").expect(http.StatusAccepted)
	m.call(otherKey, "POST /emails", plain("ada@example.org")).refused(http.StatusForbidden, "domain_not_allowed", "only from bücher.example")
	m.drain()
	expectDelivered(t, relay, "ok1@example.org", "ok2@example.org", "ok3@example.org")
}

func TestTheNearestGivenDomainDecidesAndAnAppMadeAsSuchNeedsOne(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.call(adminKey, "POST /apps", `{"name":"new"}`).expect(http.StatusCreated)
	shared, again := m.giveDomain("app", "shop.example"), m.giveDomain("other", "shop.example")
	m.giveDomain("other", "news.shop.example")
	m.call(adminKey, "POST /domains", `{"name":"free.example"}`).expect(http.StatusCreated)
	m.newKey("loose")
	if shared.Records[0] != again.Records[0] {
		t.Error("two apps of one domain need two DNS records")
	}
	for from, allowed := range map[string][]string{
		"shop.example": {"app", "other"}, "eu.shop.example": {"app", "other"}, "eu.news.shop.example": {"other"},
		"free.example": {"loose"}, "example.com": {"loose"},
	} {
		for _, app := range []string{"app", "other", "new", "loose"} {
			answer := m.call(adminKey, "POST /emails", plain("ada@example.org", fields{"from": "a@" + from}), "X-Mailq-App", app)
			if want := map[bool]int{true: http.StatusAccepted, false: http.StatusForbidden}[slices.Contains(allowed, app)]; answer.status != want {
				t.Errorf("%s from %s: %s", app, from, answer.body)
			}
		}
	}
	for name, mention := range map[string]string{
		"shop.example": "already", "co.uk": "many people's", "https://shop.example/": "not a domain", "a@shop.example": "not a domain", "shop": "not a domain",
	} {
		m.call(adminKey, "POST /domains", fields{"name": name}.String(), "X-Mailq-App", "app").refused(422, "validation_error", mention)
	}
}

func TestResendsSDKSetsUpAKeyAndADomainWhichSignsOnceItIsVerified(t *testing.T) {
	t.Parallel()
	verifies := testenv.DKIMVerifier(t)
	relay, dns := smtptest.Start(t, smtptest.Options{}), dnstest.Start(t)
	m := serve(t, relay, submissionOn, settings{"DNS_SERVER": dns.Address()})
	var made struct {
		Token, Revoked string
		Domain         domain
	}
	must(t, json.Unmarshal([]byte(runNode(t, "setup.js", "", m.url, adminKey)), &made))
	m.call(made.Revoked, "POST /emails", plain("ada@example.org")).expect(http.StatusForbidden)
	key := made.Domain.Records[0]
	isSigned := func() bool {
		sent := len(relay.Messages())
		err := smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", "anyone", made.Token, "127.0.0.1"), "a@shop.example",
			[]string{"ada@example.org"}, []byte("From: a@shop.example\r\nSubject: Hello\r\n\r\nHello\r\n"))
		must(t, err)
		m.call(made.Token, "POST /emails", plain("ada@example.org", fields{"from": "a@news.shop.example"})).expect(http.StatusAccepted)
		both := relay.Wait(sent + 2)[sent:]
		if both[0].Header("DKIM-Signature")+both[1].Header("DKIM-Signature") == "" {
			return false
		}
		if !verifies(string(both[0].Data), key.Value) || !verifies(string(both[1].Data), key.Value) {
			t.Error("one of the two is unsigned, or its signature is wrong")
		}
		return true
	}
	verify := func() string { return parse[domain](m.admin("POST /domains/"+made.Domain.ID+"/verify", "")).Status }
	check := func() string { output, code := m.run("check"); return fmt.Sprint("exit ", code, "\n", output) }

	dns.Publish(key.Name, key.Value[:255])
	if status := verify(); status != "failed" || isSigned() {
		t.Errorf("with half a record, it is %s, or signs", status)
	}
	dns.Publish(key.Name, key.Value)
	if status := verify(); status != "verified" || !isSigned() {
		t.Errorf("with the record, it is %s, or does not sign", status)
	}
	if output := check(); !strings.HasPrefix(output, "exit 0") || !strings.Contains(output, "ok    DKIM at "+key.Name) || !strings.Contains(output, "no DMARC record") {
		t.Error(output)
	}
	m.settings["FROM"] = "a@shop.example"
	m.expectRun("check --to ada@example.org", 0, "ok    test email")
	if all := relay.Messages(); all[len(all)-1].Header("DKIM-Signature") == "" || !verifies(string(all[len(all)-1].Data), key.Value) {
		t.Error("the test email of mailq check is not signed with the stored key")
	}
	dns.Fail(true)
	if status := verify(); status != "verified" {
		t.Errorf("a DNS outage made it %s", status)
	}
	dns.Fail(false)
	dns.Publish(key.Name)
	if output := check(); !strings.HasPrefix(output, "exit 1") || !strings.Contains(output, key.Value) {
		t.Error(output)
	}
	m.stop()
	if m.start(); verify() != "pending" || !isSigned() {
		t.Error("a restart, or a record that has gone, ended the signing")
	}
	m.expectNowhere(made.Token)
}

func TestThePagesSpellADomainAsItsOwnerDoes(t *testing.T) {
	t.Parallel()
	m := dev(t, nil)
	page := "/admin/domains/" + m.giveDomain("app", "xn--bcher-kva.example").ID
	m.adminPage(page, "<title>bücher.example", "_domainkey.xn--bcher-kva.example") // a DNS host takes only that form
	m.adminPage(page+"/delete", "Remove bücher.example?")
}
