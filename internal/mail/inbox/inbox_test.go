package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"
)

func connect(t *testing.T) (*Inbox, *smtp.Client) {
	t.Helper()
	in, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	client, err := smtp.Dial(fmt.Sprintf("127.0.0.1:%d", in.Port()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return in, client
}

func send(t *testing.T, client *smtp.Client, message string, to ...string) {
	t.Helper()
	if err := client.SendMail("bounce@example.com", to, strings.NewReader(message)); err != nil {
		t.Fatal(err)
	}
}

func now(in *Inbox, filter Filter) []Mail {
	mails := in.List(filter)
	for i := range mails {
		mails[i], _ = in.Get(mails[i].ID)
	}
	return mails
}

const multipartMail = `From: =?utf-8?q?J=C3=BCrgen?= <app@example.com>
Subject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=
Message-ID: <1@example.com>
Content-Type: multipart/mixed; boundary=m

--m
Content-Type: multipart/alternative; boundary=a

--a
Content-Type: text/plain; charset=utf-8

Grüße!
Your code is 123456
--a
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<a href=3D"https://a.test/?a=3D1&amp;=
b=3D2">go</a>
--a--
--m
Content-Type: image/png
Content-ID: <logo>
Content-Transfer-Encoding: base64

AAEC
--m
Content-Type: text/plain
Content-Disposition: attachment; filename*=utf-8''%C3%A4.txt

hello
--m--
`

func TestMailIsReadBackDecoded(t *testing.T) {
	in, client := connect(t)
	send(t, client, multipartMail, "ana@example.org", "zoë@example.org")

	got, found := in.Get(now(in, Filter{})[0].ID)
	want := Mail{
		ID: got.ID, ReceivedAt: got.ReceivedAt, MessageID: "<1@example.com>",
		From: "Jürgen <app@example.com>", To: []string{"ana@example.org", "zoë@example.org"}, Subject: "Grüße",
		Text: "Grüße!\nYour code is 123456", HTML: `<a href="https://a.test/?a=1&amp;b=2">go</a>`,
		Links: []string{"https://a.test/?a=1&b=2"}, Codes: []string{"123456"},
		Attachments: []Attachment{{"", "image/png", 3, "logo"}, {"ä.txt", "text/plain", 5, ""}},
		Raw:         []byte(strings.ReplaceAll(multipartMail, "\n", "\r\n")),
	}
	if !found || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}

	in.Clear(Filter{})
	if _, found := in.Get(got.ID); found {
		t.Error("the mail outlived Clear")
	}
}

func TestBareOrBrokenMailIsShownWithoutNulls(t *testing.T) {
	in, client := connect(t)
	for _, message := range []string{"\nhello", "hello", "Content-Type: multipart/mixed\n\nhello"} {
		send(t, client, message, "ana@example.org")
		got := now(in, Filter{})[0]
		encoded, err := json.Marshal(got)
		if err != nil || strings.Contains(string(encoded), "null") || !strings.Contains(got.Text, "hello") {
			t.Errorf("%q is shown as %s (%v)", message, encoded, err)
		}
	}
}

func TestFiltersSelectNewestFirst(t *testing.T) {
	in, client := connect(t)
	send(t, client, "Subject: Welcome\nMessage-ID: <1@x>\n\n", "Ana@example.org")
	send(t, client, "Subject: Reset\nMessage-ID: <2@x>\n\n", "bo@example.org", "ana@example.org")
	send(t, client, "Subject: Welcome back\nMessage-ID: <3@x>\n\n", "diana@example.org")

	for filter, want := range map[Filter]string{
		{}:                                       "<3@x><2@x><1@x>",
		{To: "ANA@example.org"}:                  "<2@x><1@x>",
		{Subject: "ELCO"}:                        "<3@x><1@x>",
		{MessageID: "2@x"}:                       "<2@x>",
		{MessageID: "<2@x>"}:                     "<2@x>",
		{To: "bo@example.org", Subject: "welco"}: "",
	} {
		var got strings.Builder
		for _, m := range now(in, filter) {
			got.WriteString(m.MessageID)
		}
		if got.String() != want {
			t.Errorf("%+v selects %q, want %q", filter, got.String(), want)
		}
	}
}

func TestArrivalIsSignalled(t *testing.T) {
	in := &Inbox{arrived: make(chan struct{})}
	first := in.Arrival()
	in.capture(newEntry("", []string{"ana@example.org"}, nil))
	<-first
	select {
	case <-in.Arrival():
		t.Error("it signals a mail that has not come")
	default:
	}
}

func TestRejectAndDeferRecipientsAreRefusedAlone(t *testing.T) {
	_, client := connect(t)
	if err := client.Mail("app@example.com", nil); err != nil {
		t.Fatal(err)
	}
	for to, want := range map[string][]int{
		"Reject-1@example.org":   {550, 550, 550},
		"defer@example.org":      {451, 451, 250, 451, 451, 250},
		"deferred+2@example.org": {451, 451, 250},
		"ana@reject.example":     {250},
	} {
		var got []int
		for range want {
			reply := &smtp.SMTPError{Code: 250}
			if err := client.Rcpt(to, nil); err != nil && !errors.As(err, &reply) {
				t.Fatal(err)
			}
			got = append(got, reply.Code)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s got %v, want %v", to, got, want)
		}
	}
}

func TestTakesTheLargestMailThatMailqSends(t *testing.T) {
	in, client := connect(t)
	for _, extension := range []string{"PIPELINING", "8BITMIME", "SMTPUTF8"} {
		if offered, _ := client.Extension(extension); !offered {
			t.Errorf("%s is not offered", extension)
		}
	}
	if limit, _ := client.MaxMessageSize(); limit < 42<<20 {
		t.Errorf("SIZE is %d, too small for 30 MB in base64", limit)
	}
	send(t, client, "\n"+strings.Repeat("x", 5000), slices.Repeat([]string{"ana@example.org"}, 150)...)
	if got := now(in, Filter{})[0]; len(got.To) != 150 {
		t.Errorf("%d of 150 recipients were kept", len(got.To))
	}
}

func TestOldestMailGoesWhenTheInboxIsFull(t *testing.T) {
	for size, room := range map[int]int{10: maxMails, maxBytes / 256: 256} {
		in := &Inbox{arrived: make(chan struct{})}
		raw := make([]byte, size)
		raw[0] = '\n'
		var captured []*entry
		for i := range room + 2 {
			captured = append(captured, newEntry("", nil, raw))
			in.capture(captured[i])
		}
		if !slices.Equal(in.entries, captured[2:]) {
			t.Errorf("kept %d mails of %d bytes, want the newest %d", len(in.entries), size, room)
		}
	}
}
