package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// The stories share one browser, which is slow to start.
func TestAdminPagesInChromium(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	t.Run("a failed send is found, understood and retried, and then a whole group", func(t *testing.T) { retryInBrowser(newTab(t, browser)) })
	t.Run("ticks, keys and double clicks act on what was meant", func(t *testing.T) { choosingInBrowser(newTab(t, browser)) })
	t.Run("the inbox and the templates keep up with their reader", func(t *testing.T) { developingInBrowser(newTab(t, browser)) })
	t.Run("a template is copied, edited, tested, published and rolled back", func(t *testing.T) { editingInBrowser(newTab(t, browser)) })
	t.Run("a new user gets from an empty server to a key, a domain and a first mail", func(t *testing.T) { settingUpInBrowser(newTab(t, browser)) })
	t.Run("a workbook becomes a mail for each person", func(t *testing.T) { mailingInBrowser(newTab(t, browser)) })
	t.Run("markup in mail shows as text, runs nothing and fetches nothing", func(t *testing.T) { markupInBrowser(newTab(t, browser)) })
	t.Run("a double click on Unsubscribe cannot land on Undo", func(t *testing.T) { unsubscribingInBrowser(newTab(t, browser)) })
}

func retryInBrowser(b tab) {
	m, relay := withFailedSends(b.t, "gone1@example.org", "gone2@example.org", "gone3@example.org", "full1@example.org", "full2@example.org")
	relay.SetScript(nil)

	b.open(m.url + "/admin/failed")
	b.submit("[name=key]", adminKey)
	b.sees("5 messages that failed or bounced")
	b.submit("[type=search]", "full2@example.org")
	b.sees("Retry it")
	b.click("[data-row]")
	b.sees("The mailbox is full", mailboxFull)

	m.admin("POST /queue/pause", "") // so that only the page's keeping current can show the outcome
	b.click("#retry")
	b.sees("Waiting, because sending is paused")
	m.admin("POST /queue/resume", "")
	b.comesToSee("The relay accepted it")

	b.open(m.url + "/admin/failed")
	b.click(`//li[.//a[.="The address does not exist"]]//button`)
	b.sees("Retry 3 failed messages?")
	b.click("#confirm")
	b.sees("Queued 3 messages again.", "1 message that failed or bounced")
	m.drain()
	expectDelivered(b.t, relay, "full2@example.org", "gone1@example.org", "gone2@example.org", "gone3@example.org")

	b.do(chromedp.KeyEvent("jx"))
	b.click(`//button[.="Delete selected"]`)
	b.sees("Delete 1 failed message?", "full1@example.org")
	b.click(`//button[.="Delete for good"]`)
	b.sees("Nothing has failed")

	b.click(`//button[.="Sign out"]`)
	b.open(m.url + "/admin")
	b.sees("Sign in to mailq")
}

func markupInBrowser(b tab) {
	// The tracker counts connections too, since a browser can be told to connect without asking for anything.
	var connections, images, others atomic.Int32
	tracker := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/image" {
			images.Add(1)
		} else {
			others.Add(1)
		}
	}))
	tracker.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	tracker.Start()
	b.t.Cleanup(tracker.Close)

	markup := fmt.Sprintf(`<img src=//%s id=planted><script>document.title='ran'</script>`, tracker.Listener.Addr())
	filename := `<img src=x id=planted>.html`
	html := strings.ReplaceAll(`<link rel=preconnect href=URL><link rel=stylesheet href=URL/css><meta http-equiv=refresh content="0;url=URL/refresh">
		<style>@import "URL/import"; p { background: url(URL/image) }</style><p>Hello</p><img src=URL/image><iframe src=URL/frame></iframe>
		<script src=URL/script></script><script>new Image().src = "URL/ran"</script><video src=URL/video autoplay></video>`, "URL", tracker.URL)
	relay := smtptest.Start(b.t, smtptest.Options{Script: refusingByPrefix(map[string]string{"ana": "550 5.1.1 " + markup})})
	m := serve(b.t, relay)
	id := m.send(fields{
		"to": `"<b id=planted>Ana</b>" <ana@example.org>`, "subject": markup, "html": html, "text": markup,
		"attachments": []fields{{"filename": filename, "content": []byte(html), "content_type": "text/html"}},
	}.String())
	m.waitFor(id, "failed")
	message := "/admin/mail/" + id

	b.open(m.url + "/admin/sign-in")
	b.submit("[name=key]", adminKey)
	for path, texts := range map[string][]string{
		"/admin/failed":        {markup, "550 5.1.1 " + markup},
		"/admin/mail":          {markup},
		message:                {markup, "550 5.1.1 " + markup, "<b id=planted>Ana</b>", "img src=x id=planted"},
		message + "?view=Text": {markup},
		message + "/html":      {"Hello"},
	} {
		b.open(m.url + path)
		b.sees(texts...)
		if b.eval(`document.title === "ran" || document.getElementById("planted") !== null`) != "false" {
			b.t.Errorf("%s took mail for markup", path)
		}
	}
	if n := connections.Load(); n != 0 {
		b.t.Fatalf("the tracker saw %d connection events before anyone asked for remote images", n)
	}

	b.open(m.url + message)
	b.click(`//a[.="Load remote images"]`)
	testenv.Eventually(b.t, "the remote image to be fetched", func() bool { return images.Load() > 0 })
	if n := others.Load(); n != 0 {
		b.t.Errorf("%d things other than images were fetched", n)
	}
}
