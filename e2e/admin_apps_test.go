package e2e

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"mailq/internal/testenv/dnstest"
	"mailq/internal/testenv/smtptest"
)

func settingUpInBrowser(b tab) {
	t := b.t
	relay, dns := smtptest.Start(t, smtptest.Options{}), dnstest.Start(t)
	m := serve(t, relay, settings{"API_KEYS": "", "FROM": "", "DNS_SERVER": dns.Address()})
	b.open(m.url)
	b.submit("[name=key]", adminKey)
	b.click("#set-up")
	b.submit("[name=name]", "shop/web")
	b.sees("Nothing was changed", "letters, digits")
	b.eval(`document.querySelector("[name=name]").value = ""`)
	b.submit("[name=name]", "my shop")
	// The first half of a double click, whose answer the browser drops.
	b.eval(`(form => fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual"}))(document.getElementById("add-key").form)`)
	b.click("#add-key")
	token := b.eval(`document.getElementById("code").innerText`)
	b.submit("#domains [name=name]", "Shop.example")
	b.click("#verify")
	b.sees("could not be verified", "no DMARC record")
	record := strings.Fields(b.eval(`document.querySelector("#DKIM dl").innerText`))
	dns.Publish(record[3], strings.Join(record[5:], " "))
	b.click("#verify")
	b.sees("is verified")
	b.click("#back")
	if shown := b.text(); strings.Contains(shown, token) || strings.Count(shown, "Revoke") != 1 {
		t.Errorf("the token is shown again, or a double click made two keys:\n%s", shown)
	}
	b.submit("[name=to]", "ada@example.org, bob@example.org")
	b.comesToSee("Sent")
	m.sendAs(token, plain("cy@example.org", fields{"from": "a@shop.example"}))
	for _, message := range relay.Wait(2) {
		if !strings.Contains(message.Header("DKIM-Signature"), "d=shop.example") {
			t.Errorf("the mail to %v is not signed", message.To)
		}
	}
}

func TestGivingADomainFirstNamesTheMailThatItWouldStop(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.send(plain("ada@example.org", fields{"from": "a@shop.example"}))
	m.send(plain("ada@example.org", fields{"from": "a@old.example"}))
	for _, from := range []string{"a@news.shop.example", "a@blog.example"} {
		m.sendAs(otherKey, plain("ada@example.org", fields{"from": from}))
	}
	question := m.adminForm("/admin/domains/add", "app=app&name=shop.example")
	if named := strings.Join(question.captures(`<li class="clip">(.*?)</li>`), "; "); named != "app, from old.example; other, from news.shop.example" {
		t.Errorf("it names %q", named)
	}
	m.admin("GET /domains", "").showing(`"data":[]`)
	m.adminForm("/admin/domains/add", question.confirmation()).showing("Not verified")
	m.call(otherKey, "POST /emails", plain("ada@example.org", fields{"from": "a@news.shop.example"})).expect(http.StatusForbidden)
}

func TestSavingAnAppsSettingsKeepsWhatWasChangedSinceThePageWasShown(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.admin("PATCH /apps/app", `{"daily_limit":50,"allow_to":["a@example.org","b@example.org"]}`)
	shown := html.UnescapeString(m.adminPage("/admin/app?app=app").captures(`name="shown" value="(.*?)"`)[0])
	m.admin("PATCH /apps/app", `{"mode":"test","allow_to":["qa@example.org"]}`)
	m.adminForm("/admin/app/settings", url.Values{
		"app": {"app"}, "shown": {shown}, "rate": {"5/s"}, "daily_limit": {""}, "mode": {"live"}, "allow_to": {"a@example.org\r\nb@example.org"},
	}.Encode()).expect(http.StatusOK)
	m.admin("GET /apps/app", "").showing(`"rate":"5/s","daily_limit":null,"paused":false,"mode":"test","allow_to":["qa@example.org"]`)
}
