package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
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
	if err != nil {
		m.t.Fatal(err)
	}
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
			request, unbraked := requestsFor(route, id)[0], fmt.Sprintf("10.0.%d.%d", i, j)
			for _, key := range []string{"", appKey} {
				answer := m.call(key, request[0], request[1], "Content-Type", formType, "Cookie", cookie.Name+"=9"+cookie.Value, "X-Forwarded-For", unbraked)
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
	keyFile := filepath.Join(t.TempDir(), "key")
	setKey := func(key string) {
		if err := os.WriteFile(keyFile, []byte(key), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	setKey(adminKey)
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
	setKey("another-admin-key-for-the-tests")
	second.signal(syscall.SIGHUP)
	second.waitForLog("reloaded")
	second.call("", "GET /admin", "", "Cookie", cookie.Name+"="+cookie.Value).expect(http.StatusUnauthorized)
}

func TestASignedOutCookieWorksOnNoNodeAndAfterNoRestart(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		first := serve(t, relay, settings{"DATABASE": database})
		ended, _ := first.signIn("")
		kept, _ := first.signIn("")
		with := func(m *mailq, cookie *http.Cookie, route string) response {
			return m.call("", route, "", "Cookie", cookie.Name+"="+cookie.Value)
		}
		second := first
		if strings.HasPrefix(database, "postgres") {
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
		if err != nil {
			t.Fatal(err)
		}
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
