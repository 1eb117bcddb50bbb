package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"mailq/internal/testenv/smtptest"
)

const publicURL = "https://mail.example.com/m"

func news(to string, with ...fields) string {
	return plain(to, append([]fields{{"topic": "News", "subject": nil, "text": nil, "template": fields{"id": "welcome"}}}, with...)...)
}

// unsubscribePath checks a message's headers, and returns its link as a proxy would pass it on.
func unsubscribePath(t *testing.T, message smtptest.Message) string {
	t.Helper()
	link := regexp.MustCompile(`^<` + publicURL + `(/unsubscribe/[\w-]{40,})>$`).FindStringSubmatch(message.Header("List-Unsubscribe"))
	if link == nil || message.Header("List-Unsubscribe-Post") != "List-Unsubscribe=One-Click" || message.Header("X-Mailq-Topic") != "" {
		t.Fatalf("the headers are not those of RFC 8058:\n%.1500s", message.Data)
	}
	return link[1]
}

func TestUnsubscribingStopsOneTopicAlsoInARunningJob(t *testing.T) {
	t.Parallel()
	relay, key := smtptest.Start(t, smtptest.Options{}), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	m := serve(t, relay, submissionOn, settings{"PUBLIC_URL": publicURL + "/", "PUBLIC_LISTEN": "127.0.0.1:0",
		"SMTP_FEEDBACK_SECRET": "the-feedback-secret-of-the-tests", "DKIM": dkimSetting(t, "ed", key)})
	id := m.send(news("c2@example.org"))
	first := relay.Wait(1)[0]
	path, content := unsubscribePath(t, first), readMIME(t, first.Data)
	expectSame(t, "in both bodies", strings.Contains(content.HTML, `href="`+publicURL+path+`"`) && strings.Contains(content.Text, "Unsubscribe: "+publicURL+path), true)
	signatures, err := dkim.VerifyWithOptions(strings.NewReader(string(first.Data)), &dkim.VerifyOptions{LookupTXT: func(string) ([]string, error) {
		return []string{"k=ed25519; p=" + base64.StdEncoding.EncodeToString(key[ed25519.SeedSize:])}, nil
	}})
	if err != nil || signatures[0].Err != nil || !strings.Contains(strings.ToLower(strings.Join(signatures[0].HeaderKeys, " ")), "list-unsubscribe list-unsubscribe-post") {
		t.Errorf("DKIM does not cover the headers: %v, %+v", err, signatures[0])
	}
	token := strings.TrimPrefix(path, "/unsubscribe/")
	sealed, _ := base64.RawURLEncoding.DecodeString(token)
	expectSame(t, "the address can be read", strings.Contains(string(sealed), "example.org"), false)

	// Pages and the API show the mail with a link that unsubscribes nobody.
	for _, shown := range []string{"/emails/" + id, "/admin/mail/" + id + "/html", "/admin/mail/" + id + "/eml"} {
		m.adminPage(shown, publicURL+"/unsubscribe/preview")
	}
	job := `{"topic_id":"news","template":{"id":"welcome"}}`
	m.postBulk(customerList(3), job, "dry_run", "true").showing(publicURL + "/unsubscribe/preview")
	m.call("", "POST /unsubscribe/preview", "").expect(http.StatusOK).showing("unsubscribes nobody")
	m.expectNowhere(token)
	m.call(appKey, "POST /emails/"+id+"/resend", `{"to":["a@example.org","b@example.org"]}`).refused(422, "validation_error", "one recipient")
	m.call(appKey, "POST /emails/"+id+"/resend", `{"to":"copy@example.org"}`).expect(http.StatusAccepted)
	m.call("", "POST "+unsubscribePath(t, relay.Wait(2)[1]), "").expect(http.StatusOK)
	m.submitter("").send("X-Mailq-Topic: offers\r\nSubject: Raw\r\n\r\nHello\r\n", 250)
	m.call("", "POST "+unsubscribePath(t, relay.Wait(3)[2]), "").expect(http.StatusOK)
	left := m.suppressionsOf(appKey)
	expectSame(t, "whom those links were for", left[0].Email+" "+left[0].Topic+" "+left[1].Email, "ana@example.org offers copy@example.org")

	// The link still works once the mail is erased and the keys have changed.
	m.erase("c2@example.org")
	m.stop()
	m.settings["DKIM"], m.settings["API_KEYS"] = "", "other:"+otherKey+",app:"+appKey+",app:a-newer-key-for-the-tests"
	m.start()
	public := &mailq{t: t, url: "http://" + regexp.MustCompile(`/unsubscribe","address":"([^"]+)"`).FindStringSubmatch(m.log())[1]}
	for _, route := range []string{"GET /", "GET /admin", "GET /admin/sign-in", "GET /health/live", "GET /metrics", "POST /emails", "GET /unsubscribe/../suppressions"} {
		public.call(adminKey, route, "").expect(http.StatusNotFound)
	}
	public.call("", "POST /feedback/smtp", "{}").refused(http.StatusUnauthorized, "missing_api_key", "")
	for _, broken := range []string{path[:len(path)-1], path + "A", "/unsubscribe/" + strings.ToLower(token), "/unsubscribe/AAAA", "/unsubscribe/%00"} {
		public.call("", "POST "+broken, "").expect(http.StatusNotFound).showing("not valid")
	}
	for _, route := range []string{"GET " + path, "GET " + path + "?undo", "GET " + path + "?List-Unsubscribe=One-Click"} {
		public.call("", route, "").expect(http.StatusOK).showing("Unsubscribe from “news”?")
	}
	expectSame(t, "after a GET", m.outcome(appKey, news("c2@example.org")), "sent")

	m.admin("POST /queue/pause", "")
	bulk := m.acceptBulk(customerList(3), job)
	m.expectBulk(bulk, bulkJob{Status: "done", Rows: 3, Queued: 3})
	for range 2 {
		public.call("", "POST "+path, "List-Unsubscribe=One-Click", "Content-Type", formType).expect(http.StatusOK).showing("You are unsubscribed", "Undo")
	}
	m.admin("POST /queue/resume", "")
	m.drain()
	m.admin("GET /bulk/"+bulk, "").showing(`"sent":2`, `"suppressed":1`)
	m.adminPage("/admin/bulk/"+bulk, "Suppressed", "3 of 3 rows finished")
	expectSame(t, "mail at the relay", len(relay.Messages()), 6)
	reset := plain("c2@example.org", fields{"subject": nil, "text": nil, "template": fields{"id": "password-reset", "variables": fields{"url": "https://example.com"}}})
	expectSame(t, "a password reset", m.outcome(appKey, reset), "sent")
	expectSame(t, "a link without a topic", strings.Contains(strings.ToLower(string(relay.Messages()[6].Data)), "unsubscribe"), false)
	expectSame(t, "another topic", m.outcome(appKey, news("c2@example.org", fields{"topic": "offers"})), "sent")
	expectSame(t, "another app", m.outcome(otherKey, news("c2@example.org")), "sent")
	expectSame(t, "the topic", m.outcome(appKey, plain("c2@example.org", fields{"headers": fields{"X-Mailq-Topic": "NEWS"}})), "suppressed")
	public.call("", "POST "+path+"?undo", "").expect(http.StatusOK).showing("subscribed again")
	expectSame(t, "after undo", m.outcome(appKey, news("c2@example.org")), "sent")
	m.stop()
}

func unsubscribingInBrowser(b tab) {
	relay := smtptest.Start(b.t, smtptest.Options{})
	m := serve(b.t, relay, settings{"PUBLIC_URL": publicURL})
	m.send(news("ana@example.org"))
	b.open(m.url + unsubscribePath(b.t, relay.Wait(1)[0]))
	edge := b.eval(`document.getElementById("unsubscribe").getBoundingClientRect().right`)
	b.click("//button")
	b.sees("You are unsubscribed")
	expectSame(b.t, "Undo is clear of it", b.eval(`document.getElementById("undo").getBoundingClientRect().left > `+edge), "true")
	b.click("//button")
	b.sees("You are subscribed again")
}

func TestALinkThatAServerQuotesIsNotKept(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"PUBLIC_URL": publicURL, "SMTP_FEEDBACK_SECRET": feedbackSecret})
	bounced := m.send(news("ana@example.org"))
	m.drain()
	sent := relay.Wait(1)[0]
	path := unsubscribePath(t, sent)
	m.postFeedback("smtp", bounceOf(sent.Data, "ana@example.org", "failed", "550 5.7.1 Listed: "+publicURL+path)).expect(http.StatusOK)
	relay.SetScript(replyingAt(smtptest.Dot, smtptest.Reply{Line: "552 5.3.4 Too big: " + publicURL + path}))
	refused := m.send(news("ana@example.org"))
	m.drain()
	for _, id := range []string{bounced, refused} {
		m.admin("GET /emails/"+id, "").showing(": " + publicURL + "/unsubscribe/preview")
	}
	m.expectNowhere(strings.TrimPrefix(path, "/unsubscribe/"))
}

func TestATopicIsRefusedWhereItsLinkCouldNotWork(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.call(appKey, "POST /emails", news("ana@example.org")).refused(422, "validation_error", "MAILQ_PUBLIC_URL")
	for _, wrong := range []string{"mail.example.com", "http://mail.example.com", "https://mail.example.com/?a=b", "https://me:pw@mail.example.com", "https://example.com/>"} {
		m.settings["PUBLIC_URL"] = wrong
		if output, code := m.run("serve"); code == 0 || !strings.Contains(output, "MAILQ_PUBLIC_URL") {
			t.Errorf("%s: %s", wrong, output)
		}
	}
}

func TestUnderDevTheLinkInTheInboxUnsubscribes(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	saveFiles(t, folder, map[string]string{"own/subject.txt": "Own", "own/body.txt": "Leave: {{.unsubscribe_url}}"})
	m := dev(t, settings{"TEMPLATES": folder})
	for mention, with := range map[string]fields{
		"one recipient":     {"bcc": "bo@example.org"},
		"both":              {"topic_id": "offers"},
		"is not a name":     {"topic": "<b>news"},
		"List-Unsubscribe":  {"headers": fields{"list-unsubscribe": "<mailto:leave@example.com>"}},
		`"unsubscribe_url"`: {"topic": nil, "template": fields{"id": "own"}},
	} {
		m.call(appKey, "POST /emails", news("ana@example.org", with)).refused(422, "validation_error", mention)
	}
	m.postBulk("email\nana@example.org\n", `{"topic":"news","template":{"id":"own"}}`).expect(http.StatusAccepted)
	text := m.adminPage("/admin/inbox/" + m.awaitMail("to=ana@example.org").ID)
	m.call("", "POST "+text.captures(`Leave: ` + m.url + `(/unsubscribe/[\w-]+)`)[0], "").expect(http.StatusOK)
	m.waitFor(m.send(news("ana@example.org")), "suppressed")
	m.adminPage("/admin/suppressions", "ana@example.org", "The recipient unsubscribed", "See the mail")
}
