package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

// signIn returns the cookie that the admin key earns, and where the answer leads.
func (m *mailq) signIn(next string, headers ...string) (cookie *http.Cookie, location string) {
	m.t.Helper()
	request, _ := http.NewRequest(http.MethodPost, m.url+"/admin/sign-in", strings.NewReader("key="+adminKey+"&next="+next))
	request.Header.Set("Content-Type", formType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := client.Transport.RoundTrip(request)
	must(m.t, err)
	defer answer.Body.Close()
	if len(answer.Cookies()) != 1 {
		m.t.Fatalf("signing in gave status %d and cookies %v", answer.StatusCode, answer.Cookies())
	}
	return answer.Cookies()[0], answer.Header.Get("Location")
}

func TestNoPageWorksWithAForgedCookieAndNoActionFromAnotherSite(t *testing.T) {
	t.Parallel()
	m := dev(t)
	id := m.send(plain("reject@example.org", fields{"subject": "Private"}))
	m.waitFor(id, "failed")
	cookie, _ := m.signIn("")

	for i, r := range rights {
		for j, route := range r.routes {
			if r.who == anyone || !strings.Contains(route, " /admin") {
				continue
			}
			request, client := requestsFor(route, id)[0], fmt.Sprintf("10.0.%d.%d", i, j) // a new one each time, which the brake lets by
			for _, key := range []string{"", appKey} {
				answer := m.call(key, request[0], request[1], "Content-Type", formType, "Cookie", cookie.Name+"=9"+cookie.Value, "X-Forwarded-For", client)
				if answer.status != http.StatusUnauthorized || strings.Contains(answer.body, "Private") {
					t.Errorf("%s with the key %q: status %d", route, key, answer.status)
				}
			}
			if !strings.HasPrefix(route, "POST") {
				continue
			}
			for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://elsewhere.example"} {
				m.call("", request[0], request[1], "Content-Type", formType, "Cookie", cookie.Name+"="+cookie.Value, name, value).expect(http.StatusForbidden)
			}
		}
	}
	m.call("", "POST /admin/sign-in", "key="+appKey, "Content-Type", formType).expect(http.StatusUnauthorized).showing("not the admin key")
	if after := m.email(id); len(after.Attempts) != 1 || after.LastEvent != "failed" || m.health().Paused {
		t.Errorf("something was changed: %+v", after)
	}
}

func TestAdminCookieWorksOnEveryNodeUntilTheKeyIsRotated(t *testing.T) {
	t.Parallel()
	keyFile := fileHolding(t, adminKey)
	relay := smtptest.Start(t, smtptest.Options{})
	first, second := serve(t, relay), serve(t, relay, settings{"ADMIN_KEY": "", "ADMIN_KEY_FILE": keyFile})

	cookie, location := first.signIn("https://elsewhere.example/")
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge <= 0 || cookie.Secure || location != "/admin" {
		t.Errorf("over HTTP: cookie %v, leading to %s", cookie, location)
	}
	if secure, location := first.signIn("/admin/mail?q=ana", "X-Forwarded-Proto", "https"); !secure.Secure || location != "/admin/mail?q=ana" {
		t.Errorf("behind HTTPS: cookie %v, leading to %s", secure, location)
	}
	second.call("", "GET /admin", "", "Cookie", cookie.Name+"="+cookie.Value).expect(http.StatusOK)
	overwriteFile(t, keyFile, "another-admin-key-for-the-tests")
	second.hangUp("reloaded templates")
	second.call("", "GET /admin", "", "Cookie", cookie.Name+"="+cookie.Value).expect(http.StatusUnauthorized)
}

func TestASignedOutCookieWorksOnNoNodeAndAfterNoRestart(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		first := serve(t, relay, settings{"DATABASE": database})
		ended, _ := first.signIn("")
		kept, _ := first.signIn("")
		with := func(m *mailq, cookie *http.Cookie, route string) response {
			return m.call("", route, "", "Cookie", cookie.Name+"="+cookie.Value)
		}
		second := first
		if store.IsPostgres(database) {
			second = serve(t, relay, settings{"DATABASE": database})
		}
		with(second, ended, "GET /admin").expect(http.StatusOK)
		for range 2 { // a double click
			with(first, ended, "POST /admin/sign-out").expect(http.StatusOK)
		}
		with(second, ended, "GET /admin").expect(http.StatusUnauthorized)
		first.kill()
		with(first.start(), ended, "POST /admin/pause").expect(http.StatusUnauthorized)
		with(first, kept, "GET /admin").expect(http.StatusOK)
	})
}

func TestAKeyInTheURLSignsInUnderDevAlone(t *testing.T) {
	t.Parallel()
	signsIn := func(url string) bool {
		request, _ := http.NewRequest(http.MethodGet, url, nil)
		answer, err := client.Transport.RoundTrip(request)
		must(t, err)
		defer answer.Body.Close()
		return len(answer.Cookies()) > 0
	}
	if printed := regexp.MustCompile(`http\S+/admin\S*`).FindString(dev(t, settings{"ADMIN_KEY": ""}).log()); !signsIn(printed) {
		t.Errorf("%s does not sign in", printed)
	}
	production := serve(t, smtptest.Start(t, smtptest.Options{}))
	if signsIn(production.url + "/admin/sign-in?key=" + adminKey) {
		t.Error("mailq serve takes the key from a URL")
	}
}

func TestAdminPagesOfferAndShowOnlyWhatARoleMay(t *testing.T) {
	t.Parallel()
	const support, ofApp = "support-key-for-the-tests", "app-support-key-for-the-tests"
	m, _ := withSecondTries(t, settings{"OPERATORS": "ann:support:" + support + ",bo:support@app:" + ofApp})
	own := m.mailTo("failed", "gone")
	foreign := m.sendAs(otherKey, plain("full@example.org"))
	m.waitFor(foreign, "failed")

	m.visitAs(support, "/admin").saysNot("Pause sending")
	m.visitAs(support, "/admin/failed").lists(own, foreign).says("Retry").saysNot("Delete", "Export")
	m.visitAs(support, "/admin/mail/"+own).says("Your role does not show content").saysNot("Hello there", "Delete")

	list := m.visitAs(ofApp, "/admin/failed").lists(own).says("1 message that failed or bounced").saysNot("The mailbox is full", "other")
	list.one("#nav", "").says("Failed 1")
	m.visitAs(ofApp, "/admin/mail?app=other").lists()
	list.press("Retry selected", foreign).says("Nothing was changed")
	list.press("Retry it").says("Queued 1 message again.")
	m.expectAttempts(1, foreign)
	m.admin("GET /audit", "").showing(`"actor":"bo","action":"dead-letters.retry","target":"1 message of app"`)
}
