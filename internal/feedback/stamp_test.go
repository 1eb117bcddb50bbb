package feedback

import (
	"bytes"
	"encoding/json"
	"fmt"
	netmail "net/mail"
	"reflect"
	"strings"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

func TestAStampIsOnlyGoodAtTheServerThatMadeIt(t *testing.T) {
	ours, theirs := newStamps("one"), newStamps("another")
	stamp := ours.make(ourID)
	if id, isOurs := ours.read(strings.ToUpper(stamp)); id != ourID || !isOurs {
		t.Errorf("read %d, %t", id, isOurs)
	}
	for _, forged := range []string{theirs.make(ourID), stamp[:16] + ours.make(ourID + 1)[16:], stamp[:30], stamp + "00", ourID.String(), ""} {
		if _, isOurs := ours.read(forged); isOurs {
			t.Errorf("took %q", forged)
		}
	}
}

func TestTheStampJoinsWhatTheCallerSetInBuiltAndSubmittedMail(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	composer, err := mail.NewComposer("app@example.com", nil, nil)
	testenv.Check(t, err)
	many := `"` + strings.Repeat(`someone@example.org", "`, 100) + `"`
	var tenFields []mail.Header
	for i := range 10 {
		tenFields = append(tenFields, mail.Header{Name: fmt.Sprint("X-PM-Metadata-", i), Value: "x"})
	}
	for _, c := range []struct {
		provider, name, theirs, want string
		others                       []mail.Header
	}{
		{provider: "ses", name: "X-Mailq-Stamp", want: "STAMP"},
		{provider: "postmark", name: "X-PM-Metadata-mailq", theirs: "old", want: "STAMP"},
		{provider: "postmark", name: "X-PM-Metadata-mailq", others: tenFields},
		{provider: "sendgrid", name: "X-SMTPAPI", want: `{"unique_args":{"mailq":"STAMP"}}`},
		{provider: "sendgrid", name: "x-smtpapi", theirs: `{"to": [` + many + `], "unique_args": {"n": 12345678901234567890, "by": "Zoë 🎉"}}`,
			want: `{"to":[` + many + `],"unique_args":{"n":12345678901234567890,"by":"Zoë 🎉","mailq":"STAMP"}}`},
		{provider: "sendgrid", name: "X-SMTPAPI", theirs: `{"unique_args":[]}`, want: `{"unique_args":{"mailq":"STAMP"}}`},
		{provider: "sendgrid", name: "X-SMTPAPI", theirs: `{broken`, want: `{broken`},
		{provider: "mailgun", name: "X-Mailgun-Variables", theirs: `{"order":7,"mailq":"old"}`, want: `{"order":7,"mailq":"STAMP"}`},
		{provider: "brevo", name: "X-Mailin-custom", theirs: `{"order":7}`, want: `{"order":7,"mailq":"STAMP"}`},
		{provider: "brevo", name: "X-Mailin-custom", theirs: `order:7`, want: `order:7|mailq:STAMP`},
	} {
		headers, raw := c.others, "Subject: Hi\r\n"
		if c.theirs != "" {
			headers = append(headers, mail.Header{Name: c.name, Value: c.theirs})
		}
		for _, header := range headers {
			raw += header.Name + ": " + header.Value + "\r\n"
		}
		built, err := composer.Accept(&mail.Email{To: mail.Addresses{"a@example.org"}, Subject: "Hi", Text: new("Body"), Headers: headers}, time.Now())
		testenv.Check(t, err)
		submitted, err := composer.AcceptRaw("app@example.com", []string{"a@example.org"}, []byte(raw+"X-Mailq-Stamp: forged\r\n\r\nBody"), time.Now())
		testenv.Check(t, err)
		for _, m := range []*mail.Message{built, submitted} {
			var out bytes.Buffer
			_, err := composer.Build(&out, m, mail.Wire{Stamp: r.Stamper(c.provider).Headers(ourID, m)})
			testenv.Check(t, err)
			sent, err := netmail.ReadMessage(bytes.NewReader(out.Bytes()))
			testenv.Check(t, err)
			if !sameValue(sent.Header.Get(c.name), r.stamped(c.want)) || strings.Count(strings.ToLower(out.String()), strings.ToLower(c.name)+":") > 1 ||
				sent.Header.Get("X-Mailq-Stamp") != r.stamped("STAMP") || sent.Header.Get("Subject") != "Hi" || !strings.HasSuffix(out.String(), "\r\n\r\nBody\r\n") {
				t.Errorf("%s with %.40q sends:\n%s", c.provider, c.theirs, &out)
			}
		}
	}
}

func sameValue(a, b string) bool {
	read := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&value) != nil || !strings.HasPrefix(text, "{") {
			return text
		}
		return value
	}
	return reflect.DeepEqual(read(a), read(b))
}

func TestTheRelaysIDIsKeptOnlyWhereEventsMayNeedIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	for _, c := range [][3]string{
		{"ses", "250 Ok 0100-abc-000000", "0100-abc-000000"},
		{"sendgrid", "250 Ok: queued as wrfRRvFaQaGgwUoaCvDmEA", "wrfRRvFaQaGgwUoaCvDmEA"},
		{"brevo", "250 2.0.0 OK: queued as <1.2@relay.example>", "1.2@relay.example"},
		{"ses", "250 2.0.0 OK", ""},
		{"postmark", "250 Ok 0100-abc", ""},
	} {
		if got := r.Stamper(c[0]).RelayID(c[1]); got != c[2] {
			t.Errorf("%q gives %q", c, got)
		}
	}
}
