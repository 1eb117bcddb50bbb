package e2e

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/resend/resend-go/v3"

	"mailq/internal/testenv/smtptest"
)

const sdkInvitation = "BEGIN:VCALENDAR\r\nEND:VCALENDAR\r\n"

func TestResendsNodeSDKWorksUnchanged(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	runNode(t, "sdk.js", "", m.url, appKey)
	file := string(everyByte())
	expectSDKMail(m, relay, map[string]string{"bytes.bin": file, "base64.bin": file, "buffer.bin": file, "invite.ics": sdkInvitation, "cid:logo": file})
}

func TestResendsGoSDKWorksUnchanged(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	connect := func(key string) *resend.Client {
		sdk := resend.NewClient(key)
		sdk.BaseURL = &url.URL{Scheme: "http", Host: strings.TrimPrefix(m.url, "http://")}
		return sdk
	}
	to := func(name string) *resend.SendEmailRequest {
		return &resend.SendEmailRequest{From: "Shop <shop@example.com>", To: []string{name + "@example.org"}, Subject: "Hello", Text: "Hello there"}
	}
	refused := func(err error, mention string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got the error %v, want one that mentions %q", err, mention)
		}
	}
	sdk, ctx := connect(appKey), t.Context()

	full, large := to("full"), slices.Repeat(everyByte(), 1000)
	full.Subject, full.Html = "Grüße", `<p>Hi <img src="cid:logo"></p>`
	full.Cc, full.Bcc, full.ReplyTo = []string{"cc@example.org"}, []string{"bcc@example.org"}, "help@example.com"
	full.Headers, full.Tags = map[string]string{"X-Order": "42", "X-Mailq-Priority": "high"}, []resend.Tag{{Name: "kind", Value: "order"}}
	full.Attachments = []*resend.Attachment{
		{Filename: "large.bin", Content: large},
		{Filename: "invite.ics", ContentType: "text/calendar", Content: []byte(sdkInvitation)},
		{Filename: "logo.png", ContentId: "logo", Content: everyByte()},
		{Filename: "old.png", InlineContentId: "old", Content: everyByte()},
	}
	sent, err := sdk.Emails.Send(full)
	must(t, err)
	got, err := sdk.Emails.Get(sent.Id)
	must(t, err)
	if got.Id != sent.Id || got.Object != "email" || got.Html != full.Html || got.From != full.From || !slices.Equal(got.Bcc, full.Bcc) {
		t.Errorf("Get returns %+v", got)
	}

	files, err := sdk.Emails.ListAttachments(sent.Id)
	must(t, err)
	logo, err := sdk.Emails.GetAttachment(sent.Id, files.Data[2].Id)
	must(t, err)
	if len(files.Data) != 4 || logo.Filename != "logo.png" || logo.ContentDisposition != "inline" || logo.ContentId != "logo" {
		t.Errorf("the attachments are %+v, and the third is %+v", files, logo)
	}

	_, err = sdk.Emails.Send(&resend.SendEmailRequest{
		To: []string{"template@example.org"}, Template: &resend.EmailTemplate{Id: "login-code", Variables: fields{"code": 482913}},
	})
	must(t, err)

	once := &resend.SendEmailOptions{IdempotencyKey: "order/42"}
	for range 2 {
		_, err = sdk.Emails.SendWithOptions(ctx, to("once"), once)
		must(t, err)
	}
	_, err = sdk.Emails.SendWithOptions(ctx, to("never"), once)
	refused(err, "Idempotency-Key")

	mixed := []*resend.SendEmailRequest{to("lenient"), to("two@")}
	_, err = sdk.Batch.Send(mixed)
	refused(err, "emails[1]: to[0]")
	lenient, err := sdk.Batch.SendWithOptions(ctx, mixed, &resend.BatchSendEmailOptions{BatchValidation: resend.BatchValidationPermissive})
	must(t, err)
	if len(lenient.Data) != 1 || len(lenient.Errors) != 1 || lenient.Errors[0].Index != 1 {
		t.Errorf("the permissive batch returns %+v", lenient)
	}
	batch, err := sdk.Batch.Send([]*resend.SendEmailRequest{to("batch1"), to("batch2")})
	must(t, err)
	page, err := sdk.Emails.ListWithOptions(ctx, &resend.ListOptions{Limit: new(1), After: &batch.Data[1].Id})
	must(t, err)
	if !page.HasMore || len(page.Data) != 1 || page.Data[0].Id != batch.Data[0].Id {
		t.Errorf("List returns %+v", page)
	}

	schedule := func(name string) string {
		later := to(name)
		later.ScheduledAt = "in 1 hour"
		sent, err := sdk.Emails.Send(later)
		must(t, err)
		return m.waitFor(sent.Id, "scheduled").ID
	}
	_, err = sdk.Emails.Update(&resend.UpdateEmailRequest{Id: schedule("moved"), ScheduledAt: time.Now().Format(time.RFC3339)})
	must(t, err)
	canceled, err := sdk.Emails.Cancel(schedule("never"))
	must(t, err)
	m.waitFor(canceled.Id, "canceled")
	_, err = sdk.Emails.Cancel(m.waitFor(sent.Id, "sent").ID)
	refused(err, "too late")

	_, err = sdk.Emails.Get("unknown")
	refused(err, "nothing has this id")
	_, err = connect("wrong").Emails.Send(to("never"))
	refused(err, "not valid")

	file := string(everyByte())
	expectSDKMail(m, relay, map[string]string{"large.bin": string(large), "invite.ics": sdkInvitation, "cid:logo": file, "cid:old": file})
}

// expectSDKMail checks the mail server's end. Both SDKs send the same, but for their forms of attachment.
func expectSDKMail(m *mailq, relay *smtptest.Server, files map[string]string) {
	t := m.t
	copies := map[string]int{"never@example.org": 0}
	for name := range strings.FieldsSeq("full cc bcc template once lenient batch1 batch2 moved") {
		copies[name+"@example.org"] = 1
	}
	if m.expectCopies(relay, copies); t.Failed() {
		return
	}
	full := readMIME(t, mailTo(relay, "full@example.org")[0].Data)
	expectBodies(t, full, "Hello there", `<p>Hi <img src="cid:logo"></p>`)
	expectFiles(t, full, files)
	for name, want := range map[string]string{
		"Subject": "Grüße", "From": "shop@example.com", "Cc": "cc@example.org", "Reply-To": "help@example.com", "X-Order": "42",
		"Bcc": "", "X-Mailq-Priority": "",
	} {
		if got := full.GetHeader(name); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if text := readMIME(t, mailTo(relay, "template@example.org")[0].Data).Text; !strings.Contains(text, "482913") {
		t.Errorf("the template gave %q", text)
	}
}
