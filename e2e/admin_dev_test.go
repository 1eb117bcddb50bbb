package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// helloTemplate returns a folder with the template "hello", in English and German.
func helloTemplate(t *testing.T) string {
	folder := t.TempDir()
	saveFiles(t, filepath.Join(folder, "hello"), map[string]string{
		"subject.txt": "Hello {{.who}}", "body.html": "<p>Hello {{.who}}</p>", "de/subject.txt": "Hallo {{.who}}", "de/body.html": "<p>Hallo {{.who}}</p>",
	})
	return folder
}

func (m *mailq) newestInInbox() string {
	return m.visit("/admin/inbox").one("#mails", "").one("a", "").href()
}

func TestAdminInboxAndTemplatesUnderDev(t *testing.T) {
	t.Parallel()
	folder := helloTemplate(t)
	m := dev(t, submissionOn, settings{"TEMPLATES": folder})

	m.story("emptying keeps to the search, and to the mail that was counted", func(m *mailq) {
		for _, name := range []string{"ana1", "ana2", "bo"} {
			m.mailTo("sent", name)
		}
		m.visit("/admin/inbox?q=nobody").says("No mail matches").one(".search", "")
		question := m.visit("/admin/inbox?q=ana").one(".heading", "").press("").says("Delete 2 mails from the inbox?")
		m.mailTo("sent", "ana3")
		question.press("Delete 2").one("#mails", "").says("bo@", "ana3@").saysNot("ana1@", "ana2@")
	})

	m.story("the inbox finds an address as it shows it, or as it was copied", func(m *mailq) {
		m.waitFor(m.send(plain("jo@müller.de")), "sent")
		for _, typed := range []string{"jo@müller.de", "müll", "mailto:jo@müller.de", "jo@xn--mller-kva.de."} {
			m.visit("/admin/inbox?q="+url.QueryEscape(typed)).one("#mails", "").says("jo@müller.de").saysNot("bo@")
		}
	})

	m.story("mail that went to all is not said to be sent for some", func(m *mailq) {
		m.visit("/admin/mail/" + m.mailTo("sent", "ana", "delivered")).comesToSay("Sent for 1 of 2, delivered for 1")
	})

	m.story("every link can be followed, but none that would run here", func(m *mailq) {
		markup := `<a href="myapp://open?t=1">a</a><a href="tel:+15551234">b</a><a href="JavaScript:go()">c</a><a href="/admin/pause">d</a>`
		for i := range 10 {
			markup += fmt.Sprintf(`<a href="https://example.org/%d">e</a>`, i)
		}
		m.waitFor(m.send(plain("ana@example.org", fields{"html": markup})), "sent")
		var targets []string
		for _, link := range m.visit("/admin/inbox").one("dd", "myapp:").says("JavaScript:go()").all("a") {
			targets = append(targets, link.href())
		}
		if len(targets) != 12 || targets[0] != "myapp://open?t=1" || targets[1] != "tel:+15551234" {
			m.t.Errorf("the links lead to %q", targets)
		}
	})

	m.story("a text attachment downloads as the bytes that were sent", func(m *mailq) {
		for charset, content := range map[string]string{"iso-8859-1": "Gr\xfc\xdfe", "Shift_JIS": "\x93\xfa\x96\x7b\x8c\xea"} {
			m.submitter("").send("From: app@example.com\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\r\nHello\r\n--b\r\n"+
				"Content-Type: text/csv; charset="+charset+"\r\nContent-Disposition: attachment; filename=a.csv\r\n"+
				"Content-Transfer-Encoding: base64\r\n\r\n"+base64.StdEncoding.EncodeToString([]byte(content))+"\r\n--b--\r\n", 250)
			m.drain()
			for _, base := range []string{"/admin/mail/" + parse[emailList](m.admin("GET /emails", "")).Data[0].ID, m.newestInInbox()} {
				if got := m.adminPage(base + "/attachments/0").body; got != content {
					m.t.Errorf("%s gives %q for %q", base, got, content)
				}
			}
		}
	})

	m.story("variables outlive a change of language, and junk after them is refused", func(m *mailq) {
		m.visit(`/admin/templates?name=hello&variables={"who":"Ana"}`).one(".facts", "").follow("de").says("Hallo Ana")
		m.adminForm("/admin/templates/send", `name=hello&to=ana@example.org&variables={"who":"Ana"}}`).
			expect(http.StatusUnprocessableEntity).showing("not a JSON object")
	})

	m.story("a broken edit is named until it is mended", func(m *mailq) {
		saveFiles(m.t, folder, map[string]string{"hello/body.html": "<p>Hello {{.who</p>"})
		m.visit("/admin/templates?name=hello").says("The last edit is not in use", "body.html", "Hello [who]")
		saveFiles(m.t, folder, map[string]string{"hello/body.html": strings.Repeat("<p>Mended</p>", 3)})
		m.visit("/admin/templates?name=hello").saysNot("not in use")
	})
}

func developingInBrowser(b tab) {
	m := dev(b.t, settings{"TEMPLATES": helloTemplate(b.t)})
	m.waitFor(m.send(plain("ana@example.org", fields{"text": "Your code is 111222"})), "sent")
	b.signIn(m, "/admin/inbox")
	b.do(chromedp.MouseClickXY(b.middleOf(".code")))
	b.expect("a click selects the code", `String(getSelection()) === "111222"`)
	m.send(plain("bo@example.org", fields{"text": "Your code is 333444"}))
	b.comesToSee("bo@example.org")
	b.sees("333444")

	b.open(m.url + "/admin/templates?name=hello")
	b.eval(`document.querySelector("textarea").value = '{"who": "Ana"}'`)
	b.click(`//a[.="de"]`)
	b.sees("Hallo Ana")
	b.submit("[name=to]", "nobody")
	b.sees("The test was not sent")
	b.click(`//a[.="Overview"]`)
	b.back()
	b.sees("Hallo Ana")
}
