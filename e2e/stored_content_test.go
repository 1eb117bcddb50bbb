package e2e

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

type attachmentList struct {
	HasMore bool `json:"has_more"`
	Data    []struct {
		ID, Filename string
		Size         int
		DownloadURL  string `json:"download_url"`
	}
}

func TestAnEmailsContentCanBeDownloadedAndSentAgainUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	large := slices.Repeat(everyByte(), 600) // so that it is shared content
	first := m.send(fields{
		"to": "ada@example.org", "cc": "cc@example.org", "bcc": "bcc@example.org", "scheduled_at": "in an hour",
		"template": fields{"id": "login-code", "variables": fields{"code": "482913"}},
		"headers":  fields{"Message-ID": "<1@example.com>", "Date": "Mon, 04 Jan 2021 09:00:00 +0100", "Return-Path": "back@example.com"},
		"attachments": []fields{
			{"filename": "März.pdf", "content": base64.StdEncoding.EncodeToString(large)}, {"filename": "a.js", "content": "aGk="},
		},
	}.String())
	path := "/emails/" + first

	// Attachments.
	listed := m.call(appKey, "GET "+path+"/attachments", "").expect(200)
	files := parse[attachmentList](listed).Data
	if len(files) != 2 || files[0].Filename != "März.pdf" || files[0].Size != len(large) || uuid.Validate(files[0].ID) != nil {
		t.Fatalf("the attachments are %s", listed.body)
	}
	if rest := parse[attachmentList](m.call(appKey, "GET "+path+"/attachments?after="+files[0].ID, "")); len(rest.Data) != 1 || rest.Data[0].ID != files[1].ID {
		t.Errorf("the second page is %+v", rest)
	}
	// resend/resend-rust needs these (src/emails.rs, Attachment).
	expectFields(t, m.call(appKey, "GET "+path+"/attachments/"+files[1].ID, ""), "id size content_type content_disposition download_url expires_at")
	pdf, script := "GET "+strings.TrimPrefix(files[0].DownloadURL, m.url), "GET "+strings.TrimPrefix(files[1].DownloadURL, m.url)
	if got := m.call("", pdf, "").expect(200); got.body != string(large) || got.header.Get("Content-Type") != "application/pdf" ||
		got.header.Get("Content-Disposition") != "attachment; filename*=utf-8''M%C3%A4rz.pdf" {
		t.Errorf("downloaded %d bytes with %v", len(got.body), got.header)
	}
	if media := m.call("", script, "").expect(200).header.Get("Content-Type"); media != "application/octet-stream" {
		t.Errorf("a script is served as %s", media)
	}
	unsigned, _, _ := strings.Cut(pdf, "?")
	for _, route := range []string{unsigned, strings.Replace(pdf, files[0].ID, files[1].ID, 1), strings.Replace(pdf, "token=", "token=9", 1)} {
		m.call("", route, "").refused(404, "not_found", "link")
	}
	m.call(appKey, "GET "+path+"/attachments/"+first, "").refused(404, "not_found", "id")
	for _, route := range []string{"GET " + path + "/attachments", "GET " + path + "/attachments/" + files[0].ID, "POST " + path + "/resend"} {
		m.call(otherKey, route, "").refused(404, "not_found", "id")
	}

	// Sending again.
	m.call(appKey, "POST "+path+"/resend", `{"to":"nobody"}`).refused(422, "validation_error", "to[0]")
	m.call(appKey, "POST "+path+"/resend", `{"subject":"Other"}`).refused(422, "validation_error", `"subject"`)
	resend := func(key, body string) string {
		return parse[email](m.call(key, "POST "+path+"/resend", body, "Idempotency-Key", "again").expect(http.StatusAccepted)).ID
	}
	same, other := resend(appKey, ""), resend(adminKey, `{"to":"Bo <bo@example.org>"}`)
	m.call(appKey, "POST /emails/"+same+"/resend", "", "Idempotency-Key", "again").refused(409, "invalid_idempotent_request", "different")
	m.call(appKey, "GET /emails/"+other, "").expect(200) // the admin's copy is the app's too
	m.waitFor(same, "sent")
	m.waitFor(other, "sent")
	for address, recipients := range map[string]string{"ada@example.org": "ada@example.org cc@example.org bcc@example.org", "bo@example.org": "bo@example.org"} {
		sent := mailTo(relay, address)[0]
		mail := readMIME(t, sent.Data)
		expectFiles(t, mail, map[string]string{"März.pdf": string(large), "a.js": "hi"})
		date, _ := mail.Date()
		if strings.Join(sent.To, " ") != recipients || sent.From != "back@example.com" || !strings.Contains(mail.Text, "482913") ||
			sent.Header("Message-ID") == "<1@example.com>" || time.Since(date) > time.Hour || (sent.Header("Cc") == "") != (address == "bo@example.org") {
			t.Errorf("from %s to %v came\n%.600s", sent.From, sent.To, sent.Data)
		}
	}

	// The app's rules hold as they are now, whoever asks, and for Return-Path too.
	m.call(adminKey, "POST /domains", `{"name":"example.com"}`, "X-Mailq-App", "other").expect(http.StatusCreated)
	m.call(adminKey, "POST "+path+"/resend", "").refused(403, "domain_not_allowed", "example.com")
	m.call(appKey, "POST /emails", plain("cy@example.org", fields{"from": "a@example.net", "headers": fields{"Return-Path": "a@example.com"}})).
		refused(403, "domain_not_allowed", "example.com")

	// A link outlives a restart, but not the content.
	m.call(appKey, "POST "+path+"/cancel", "").expect(200)
	m.stop()
	m.settings["KEEP_BODIES"] = "1ms"
	m.start()
	testenv.Eventually(t, "retention to take the content", func() bool { return m.email(first).Text == nil })
	m.call("", pdf, "").refused(404, "not_found", "removed")
	m.call(appKey, "GET "+path+"/attachments", "").refused(404, "not_found", "removed")
	m.call(appKey, "POST "+path+"/resend", "").refused(409, "too_late", "removed")
	if repeated := resend(appKey, ""); repeated != same || len(relay.Messages()) != 2 {
		t.Errorf("the repeat got %s, want %s; %d were sent", repeated, same, len(relay.Messages()))
	}
}
