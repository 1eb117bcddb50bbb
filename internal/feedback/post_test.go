package feedback

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"mailq/internal/input"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

const sesMail = `"mail":{"messageId":"ses-1","headers":[{"name":"x-mailq-stamp","value":"STAMP"}]}`

func sesBounce(kind, subType, recipient string) string {
	return fmt.Sprintf(`{"notificationType":"Bounce",%s,"bounce":{"bounceType":%q,"bounceSubType":%q,"bouncedRecipients":[{"emailAddress":"A <a@example.org>"%s}]}}`,
		sesMail, kind, subType, recipient)
}

func mailgunFailure(rest string) string {
	return `{"event-data":{"event":"failed","recipient":"a@example.org","user-variables":{"n":{},"mailq":"STAMP"},` + rest + `}}`
}

var posts = []struct{ provider, body, want string }{
	{"ses", `{"Type":"Notification","Message":` + strconv.Quote(sesBounce("Permanent", "General", "")) + `}`, gone},
	{"ses", `{"Type":"Notification","Message":"Successfully validated SNS topic for Amazon SES event publishing."}`, ""},
	{"ses", `{"Type":"UnsubscribeConfirmation","SubscribeURL":"https://sns.us-east-1.amazonaws.com/"}`, ""},
	{"ses", `{"eventType":"Delivery","mail":{"messageId":"ses-1"},"delivery":{"recipients":["a@example.org","b@example.org"]}}`, "delivered a@example.org #ses-1; delivered b@example.org #ses-1"},
	{"ses", `{"eventType":"DeliveryDelay",` + sesMail + `}`, ""},
	{"ses", sesBounce("Transient", "MailboxFull", ""), full},
	{"ses", sesBounce("Transient", "General", ""), ""},
	{"ses", sesBounce("Permanent", "General", `,"diagnosticCode":"smtp; 552 5.2.2 No room"`), full},
	{"ses", sesBounce("Permanent", "OnAccountSuppressionList", `,"status":"5.1.1"`), held},
	{"ses", `{"eventType":"Complaint",` + sesMail + `,"complaint":{"complaintFeedbackType":"not-spam","complainedRecipients":[{"emailAddress":"a@example.org"}]}}`, ""},
	{"ses", `{"eventType":"Complaint",` + sesMail + `,"complaint":{"complainedRecipients":[{"emailAddress":"a@example.org"},{"emailAddress":"b@example.org"}]}}`,
		"complained a@example.org ?; complained b@example.org ?"},
	{"postmark", `{"RecordType":"Bounce","Type":"HardBounce","ID":9007199254740993,"Email":"a@example.org","Metadata":{"mailq":"STAMP"}}`, gone},
	{"postmark", `{"RecordType":"Bounce","Type":"Transient","Email":"a@example.org","Metadata":{"mailq":"STAMP"}}`, ""},
	{"postmark", `{"RecordType":"Bounce","Type":"AutoResponder","Email":"a@example.org","Metadata":{"mailq":"STAMP"}}`, ""},
	{"postmark", `{"RecordType":"Bounce","Type":"HardBounce","Email":"a@example.org","Metadata":{"mailq":"0123456789abcdef0123456789abcdef"}}`, ""},
	{"postmark", `{"RecordType":"Bounce","Type":"HardBounce","Metadata":{"mailq":"STAMP"}}`, ""},
	{"sendgrid", `[7,null,{"event":"deferred","email":"a@example.org","mailq":"STAMP"},{"event":"bounce","email":"a@example.org","Email":"b@example.org","status":[],"mailq":"STAMP"},
		{"event":"spamreport","email":"a@example.org","sg_message_id":"sg-1.filter0.1"}]`, gone + "; complained a@example.org #sg-1"},
	{"sendgrid", `[{"event":"bounce","type":"blocked","reason":"550 No","email":"a@example.org","mailq":"STAMP"}]`, "bounced a@example.org The recipient's server refused the message"},
	{"sendgrid", `[{"event":"dropped","reason":"Unsubscribed Address","email":"a@example.org","mailq":"STAMP"}]`, held},
	{"sendgrid", "\uFEFF [ ]", ""},
	{"mailgun", mailgunFailure(`"severity":"permanent","reason":"bounce","delivery-status":null`), gone},
	{"mailgun", mailgunFailure(`"severity":"permanent","reason":"old","delivery-status":{"code":"452","message":"4.2.2 Later"}`), full},
	{"mailgun", mailgunFailure(`"severity":"permanent","reason":"suppress-complaint"`), held},
	{"mailgun", mailgunFailure(`"severity":"temporary","reason":"bounce"`), ""},
	{"brevo", `{"event":"invalid_email","email":"a@example.org","X-Mailin-custom":"order:7|mailq:STAMP"}`, gone},
	{"brevo", `[{"event":"complaint","email":"a@example.org","message-id":"<1@relay.example>"}]`, "complained a@example.org #1@relay.example"},
	{"brevo", `{"event":"deferred","email":"a@example.org","X-Mailin-custom":"mailq:STAMP"}`, ""},
	{"resend", `{"type":"email.bounced","data":{"email_id":"re-1","to":["a@example.org"],"bounce":{"message":"It hurts your reputation as a sender."}}}`, gone + " #re-1"},
	{"resend", `{"type":"email.suppressed","data":{"email_id":"re-1","to":["a@example.org"]}}`, held + " #re-1"},
	{"resend", `{"type":"email.opened","data":{"email_id":"re-1","to":["a@example.org"]}}`, ""},
}

func TestProvidersEventsBecomeOurs(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	for _, c := range posts {
		if got := brief(r.post(c.provider, c.body)); got != c.want {
			t.Errorf("%s %s\n gives %q\n  want %q", c.provider, c.body, got, c.want)
		}
	}
}

func TestARepeatHasTheSameKeyAndALaterEventAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	const event = `{"event":"hard_bounce","email":"a@example.org","message-id":"<1@relay.example>","ts_epoch":%d}`
	first := r.post("brevo", fmt.Sprintf(event, 1700000000123))[0]
	if repeat := r.post("brevo", fmt.Sprintf(event, 1700000000123))[0]; repeat != first || !first.At.Equal(time.UnixMilli(1700000000123)) {
		t.Errorf("%+v, then %+v", first, repeat)
	}
	if later := r.post("brevo", fmt.Sprintf(event, 9000000000000))[0]; later.Key == first.Key || later.At.After(time.Now()) {
		t.Errorf("%+v, then %+v", first, later)
	}
}

func TestAPostFailsIfItCannotBeReadOrStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	event := r.stamped(`{"event":"delivered","email":"a@example.org","mailq":"STAMP"}`)
	for _, c := range []struct{ provider, body, mention string }{
		{"sendgrid", "", "neither"},
		{"sendgrid", "event=delivered", "neither"},
		{"sendgrid", "[" + event + ",", "not valid JSON"},
		{"sendgrid", strings.Repeat("[", 1e6), "not valid JSON"},
		{"sendgrid", `[` + event + `,"` + strings.Repeat("x", maxEvent) + `"]`, "an event"},
		{"sendgrid", "[" + strings.Repeat(" ", maxEvents) + "]", "a post of events"},
		{"other", event, "MAILQ_SMTP_PROVIDER"},
	} {
		if err := r.Receive(t.Context(), c.provider, "", []byte(c.body)); !errors.As(err, new(*input.Error)) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%.80s: %v", c.body, err)
		}
	}
	if len(r.recorded) > 0 {
		t.Errorf("recorded %s", brief(r.recorded))
	}
	r.failure = store.ErrUnavailable
	if err := r.Receive(t.Context(), "sendgrid", "", []byte(event)); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("an event that was not stored gives %v", err)
	}
}

func TestASubscriptionIsConfirmedOnlyAtAnHTTPSHostOfSNS(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 100)
	sns := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked <- r.Host + r.RequestURI; r.URL.Path == "/moved" {
			http.Redirect(w, r, "https://elsewhere.example/", http.StatusFound)
		}
	}))
	defer sns.Close()
	// Whatever the URL says, this reaches the server above and nothing else.
	dials := 0
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		dials++
		return new(net.Dialer).DialContext(ctx, "tcp", sns.Listener.Addr().String())
	}}
	transport.TLSClientConfig = &tls.Config{RootCAs: sns.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: "example.com"}
	r := newRig(t, openStore(t, store.Options{}), Config{Transport: transport})
	confirm := func(url string) error {
		return r.Receive(t.Context(), "ses", "text/plain", fmt.Appendf(nil, `{"Type":"SubscriptionConfirmation","SubscribeURL":%q}`, url))
	}
	for _, url := range []string{
		"", "http://sns.us-east-1.amazonaws.com/", "https://sns.us-east-1.amazonaws.com.evil.example/", "https://sns.us-east-1.amazonaws.com@evil.example/",
		"https://evil.example/sns.us-east-1.amazonaws.com", "https://evil.example#sns.us-east-1.amazonaws.com", "https://xsns.us-east-1.amazonaws.com/",
		"https://sns.us-east-1.amazonaws.com:8443/", "https://sns.s3-us-west-2.amazonaws.com/", "https://sns.s3.amazonaws.com/", sns.URL,
	} {
		if err := confirm(url); !errors.As(err, new(*input.Error)) || dials > 0 {
			t.Fatalf("%s gives %v after %d dials", url, err, dials)
		}
	}
	for _, target := range []string{"sns.eu-central-1.amazonaws.com/?Action=ConfirmSubscription&Token=1", "sns.us-gov-west-1.amazonaws.com/", "sns.cn-north-1.amazonaws.com.cn/"} {
		testenv.Check(t, confirm("https://"+target))
		if got := <-asked; got != target {
			t.Errorf("asked for %s, not %s", got, target)
		}
	}
	if err := confirm("https://sns.us-east-1.amazonaws.com/moved"); !errors.Is(err, ErrNotConfirmed) || len(asked) != 1 {
		t.Errorf("a redirect gives %v after %d requests", err, len(asked))
	}
}

func FuzzEvents(f *testing.F) {
	r := newRig(f, openStore(f, store.Options{}), Config{})
	r.stamps = newStamps("the same in every fuzzing process")
	for _, c := range posts {
		f.Add(c.provider, r.stamped(c.body))
	}
	f.Fuzz(func(t *testing.T, provider, body string) {
		r.recorded = nil
		_ = r.Receive(t.Context(), provider, "application/json", []byte(body))
		expectWellFormed(t, r.recorded)
	})
}
