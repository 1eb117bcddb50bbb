package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

// These tests stand in for clients that are not installed. Each request is shaped as the cited source shapes it.

func TestTheRequestsOfResendsOtherClientsArrive(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	const date = "Thu, 31 Jan 2030 09:00:00 +0100"
	for name, client := range map[string]struct {
		agent, request string
		status         int
		sender, tags   string
		headers        map[string]string // "" for one that must be absent
		files          map[string]string
	}{
		// symfony/resend-mailer, Transport/ResendApiTransport.php: doSendApi throws unless the status is 200.
		// prepareHeadersAndTags lets Reply-To through beside reply_to, which has only the first address.
		"symfony": {
			agent: "Symfony HttpClient (Curl)", status: 200, sender: "bounces@example.com", tags: "[{X-Tag welcome}]",
			request: `{"from":"bounces@example.com","to":["symfony@example.org"],"subject":"Hello",
				"attachments":[{"filename":"a.txt","content":"aGk="}],"reply_to":"help@example.com","text":"Hello there",
				"headers":{"Reply-To":"Help <help@example.com>, desk@example.com","Date":"` + date + `",
				"Return-Path":"<bounces@example.com>","X-Metadata-order":"42"},"tags":[{"X-Tag":"welcome"}]}`,
			headers: map[string]string{"Reply-To": `"Help" <help@example.com>, desk@example.com`, "Date": date, "X-Metadata-order": "42"},
			files:   map[string]string{"a.txt": "hi"},
		},
		// resend/resend-laravel, src/Transport/ResendTransportFactory.php: every field is there, empty or not.
		"laravel": {
			agent: "resend-php/1.10.0", status: 202, sender: "bounces@example.com", tags: "[{order 42} {X-Tag welcome}]",
			request: `{"bcc":[],"cc":[],"from":"bounces@example.com","headers":{"Return-Path":"<bounces@example.com>","Date":"` + date + `",
				"X-Tag":"welcome"},"html":null,"reply_to":[],"subject":"Hello","tags":[{"name":"order","value":"42"}],"text":"Hello there",
				"to":["\"Ada\" <laravel@example.org>"],"attachments":[{"content_type":"text\/calendar","content":"BEGIN:VCALENDAR\r\n","filename":"a.ics"}]}`,
			headers: map[string]string{"Date": date, "Return-Path": ""},
			files:   map[string]string{"a.ics": "BEGIN:VCALENDAR\r\n"},
		},
		// resend/resend-ruby, lib/resend/mailer.rb: headers_values passes on each value as the mailer set it.
		"rails": {
			agent: "resend-ruby:1.10.0", status: 202, sender: "bounces@example.com", tags: "[]",
			request: `{"from":"Shop <shop@example.com>","to":["rails@example.org"],"subject":"Hello","reply_to":["help@example.com"],
				"headers":{"Return-Path":"bounces@example.com","Date":"2030-01-31T09:00:00.000+01:00"},
				"attachments":[{"filename":"a.bin","content":[104,105]}],"text":"Hello there"}`,
			headers: map[string]string{"From": `"Shop" <shop@example.com>`, "Date": date, "Return-Path": "", "Reply-To": "help@example.com"},
			files:   map[string]string{"a.bin": "hi"},
		},
		// resend/resend-rust, src/emails.rs: CreateAttachment renames content_type.
		"rust": {
			status: 202, sender: "shop@example.com", tags: "[]",
			request: `{"from":"shop@example.com","to":["rust@example.org"],"subject":"Hello","text":"Hello there",
				"attachments":[{"content":[104,105],"filename":"a","contentType":"text/plain"}]}`,
			files: map[string]string{"a": "hi"},
		},
		// resend/resend-dotnet, src/Resend/EmailMessage.cs and Json/ByteArrayOrStringConverter.cs.
		"dotnet": {
			status: 202, sender: "shop@example.com", tags: "[{kind order}]",
			request: `{"from":"Shop \u003Cshop@example.com\u003E","to":["dotnet@example.org"],"subject":"Hello","text":"Hello there",
				"attachments":[{"filename":"a.bin","content":"Pj4+"}],"tags":[{"name":"kind","value":"order"}],"scheduled_at":"2020-01-31T09:00:00Z"}`,
			files: map[string]string{"a.bin": ">>>"},
		},
		// anymail/django-anymail, anymail/backends/resend.py: set_tags and set_metadata write JSON into headers.
		"anymail": {
			status: 202, sender: "shop@example.com", tags: "[]",
			request: `{"from": "shop@example.com", "to": ["anymail@example.org"], "subject": "Hello", "text": "Hello there",
				"headers": {"X-Metadata": "{\"order\": 42}", "X-Tags": "[\"welcome\"]"}, "scheduled_at": "2020-01-31T09:00:00.123+01:00"}`,
			headers: map[string]string{"X-Metadata": `{"order": 42}`, "X-Tags": `["welcome"]`},
		},
		// resend/resend-python, resend/request.py, posts the caller's dict as it is.
		"python": {
			status: 202, sender: "shop@example.com", tags: "[]",
			request: `{"from": "shop@example.com", "to": "python@example.org", "subject": "Hello", "text": "Hello there",
				"attachments": [{"filename": "a.bin", "content": [104, 105]}]}`,
			files: map[string]string{"a.bin": "hi"},
		},
	} {
		id := parse[email](m.call(appKey, "POST /emails", client.request, "User-Agent", client.agent).expect(client.status)).ID
		m.waitFor(id, "sent")
		sent := mailTo(relay, name+"@example.org")[0]
		mail := readMIME(t, sent.Data)
		expectBodies(t, mail, "Hello there", "")
		expectFiles(t, mail, client.files)
		for header, want := range client.headers {
			if got := strings.Join(mail.Root.Header.Values(header), " and "); got != want {
				t.Errorf("%s: %s is %q, want %q", name, header, got, want)
			}
		}
		stored := m.call(appKey, "GET /emails/"+id, "").expect(200)
		tags := parse[struct {
			Tags []struct{ Name, Value string }
		}](stored).Tags
		if sent.From != client.sender || fmt.Sprint(tags) != client.tags {
			t.Errorf("%s: sent from %s with the tags %v", name, sent.From, tags)
		}
		// resend-dotnet reads a Guid (src/Resend/EmailReceipt.cs). resend-rust needs these fields (src/emails.rs, Email).
		must(t, uuid.Validate(id))
		expectFields(t, stored, "id from to subject created_at cc bcc last_event")
	}

	// resend-rust reads last_event from a closed list (src/emails.rs, EmailEvent), which resend-dotnet's includes.
	// It lacks Resend's own "suppressed", as docs/clients.md says.
	known := strings.Fields("bounced canceled clicked complained delivered delivery_delayed failed opened queued scheduled sent")
	for _, status := range queue.Statuses() {
		if !slices.Contains(known, string(status)) && status != queue.Suppressed {
			t.Errorf("resend-rust cannot read the last_event %q", status)
		}
	}

	m.call(appKey, "POST /emails/batch", batchOf(plain("batch@example.org")), "User-Agent", "Symfony HttpClient/Native").expect(200)
	for _, route := range []string{
		"GET /audiences", "POST /broadcasts/1/send", "GET /emails/receiving", "GET /emails/receiving/1/attachments",
		"GET /emails/metrics?metrics=sent", "POST /emails/1/share", "POST /domains/1/claim/verify", "GET /webhooks/1/events",
	} {
		call, _, _ := strings.Cut(route, "?")
		m.call(appKey, route, "").refused(404, "not_found", "does not support Resend's call "+call+":")
	}
}

func expectFields(t *testing.T, answer response, names string) {
	t.Helper()
	got := parse[fields](answer)
	for name := range strings.FieldsSeq(names) {
		if got[name] == nil {
			t.Errorf("no %s in %s", name, answer.body)
		}
	}
}

// resend/resend-php, src/Transporters/HttpTransporter.php: throwIfJsonError wants JSON, and either "error" or a name
// that it knows. Exceptions/ErrorException.php is made from the first, and its getErrorCode fails on a code that is
// not a number.
func TestResendPHPThrowsForMailThatIsNotQueued(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"QUEUE_LIMIT": "1"})
	m.send(plain("ada@example.org", fields{"scheduled_at": "tomorrow at 11:59pm"}))

	full := m.call(appKey, "POST /emails", plain("bob@example.org"), "User-Agent", "resend-php/1.10.0")
	full.refused(http.StatusServiceUnavailable, "queue_full", "full")
	thrown := parse[struct{ Error fields }](full).Error
	if want := `{"message":"the queue is full: try again later","name":"application_error","statusCode":503}`; thrown.String() != want ||
		!strings.Contains(full.header.Get("Content-Type"), "application/json") {
		t.Errorf("got %s as %s", full.body, full.header.Get("Content-Type"))
	}
}
