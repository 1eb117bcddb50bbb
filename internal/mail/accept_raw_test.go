package mail

import (
	"strings"
	"testing"
	"time"

	"mailq/internal/input"
)

func submitRaw(t *testing.T, c *Composer, raw string) delivery {
	t.Helper()
	data := []byte(raw)
	m, err := c.AcceptRaw("app@example.com", []string{"kim@example.org", "KIM@Example.org", "a b@example.net"}, data, acceptTime())
	noError(t, err)
	clear(data)
	return storeAndBuild(t, c, m, modernWire())
}

func TestSubmittedMessageIsRelayedAsItCame(t *testing.T) {
	const raw = "date: Tue, 1 Jan 2030 00:00:00 +0100\r\nMessage-Id:\r\n <1@example.com>\r\n" +
		"From: =?iso-8859-1?q?Ren=E9?= <rene@example.com>\r\nTo: \"Desk, Kim\"\r\n\t<kim@example.org>\r\n" +
		"Subject: =?utf-8?q?Gr=C3=BC?=\r\n =?utf-8?q?=C3=9Fe?=\r\nContent-Type: text/plain; charset=iso-8859-1\r\n\r\n" +
		"Bcc: in the body \r\n.\r\ncaf\xe9\r\n"
	c := bareComposer(t)
	d := submitRaw(t, c, raw)
	same(t, "wire", d.wire, raw)
	same(t, "needs", d.needs, Needs{EightBit: true})
	same(t, "sender", d.message.Sender, "app@example.com")
	same(t, "recipients", d.message.Recipients, []string{"kim@example.org", `"a b"@example.net`})
	same(t, "summary", d.message.Summary, Summary{
		MessageID: "<1@example.com>", From: "René <rene@example.com>", Subject: "Grüße",
		To: []string{`"Desk, Kim" <kim@example.org>`}, Bcc: []string{`"a b"@example.net`},
	})
	content, err := d.message.Content()
	noError(t, err)
	mentions(t, content.Text, "café")
}

func TestSubmittedMessageLosesBccAndOptionsAndGainsDateAndID(t *testing.T) {
	d := submitRaw(t, bareComposer(t),
		"BCC : x@example.net,\n y@example.net\nFrom: a@example.com\nx-mailq-priority: high\nX-Mailq-Expires-In: 5m\nX-Mailq-Other: 1\n\none\rtwo")
	same(t, "wire", d.wire, "From: a@example.com\r\nDate: Mon, 06 May 2030 07:08:09 +0000\r\nMessage-ID: "+d.message.MessageID+"\r\n\r\none\r\ntwo\r\n")
	mentions(t, d.message.MessageID, "@example.com>")
	same(t, "priority", d.message.Priority, High)
	same(t, "expiry", d.message.ExpiresIn, 5*time.Minute)
}

func TestSubmittedBodyWithoutABlankLineStaysTheBody(t *testing.T) {
	for _, header := range []string{"", "Subject: hi\r\n"} {
		same(t, "text", submitRaw(t, bareComposer(t), header+"disk is full\r\n").Text, "disk is full\r\n")
	}
}

func TestSubmittedMessageWithoutFromGetsTheEnvelopesOrTheDefault(t *testing.T) {
	c, err := NewComposer("Zoë <default@example.com>", nil, nil)
	noError(t, err)
	for sender, want := range map[string]Address{"cron@example.com": {Spec: "cron@example.com"}, "": {"Zoë", "default@example.com"}} {
		m, err := c.AcceptRaw(sender, []string{"kim@example.org"}, []byte("From:\nSubject: a\n\nb"), acceptTime())
		noError(t, err)
		same(t, "From", storeAndBuild(t, c, m, modernWire()).addresses(t, "From"), []Address{want})
		same(t, "envelope", m.Sender, sender)
	}
}

func TestSubmittedFileLosesItsByteOrderMarkOrMboxLine(t *testing.T) {
	for _, prefix := range []string{"\uFEFF", "From app@example.com Mon May  6 07:08:09 2030\n"} {
		d := submitRaw(t, bareComposer(t), prefix+"Subject: Hi\n\nThere\n")
		same(t, "subject and text", d.header.Get("Subject")+d.Text, "HiThere\r\n")
	}
}

func TestSubmittedAddressesAreShownAsAReaderShowsThem(t *testing.T) {
	for value, want := range map[string][]string{
		`"=?utf-8?Q?Ren=C3=A9e?=" <r@example.org>`:      {"Renée <r@example.org>"},
		"=?koi8-r?B?6dfBzg==?= <i@example.org>":         {"Иван <i@example.org>"},
		"Staff: a@example.org, B <b@Example.org>;, c@x": {"a@example.org", "B <b@example.org>", "c@x"},
		"undisclosed-recipients:;":                      nil,
		"Acme [Billing] <a@example.org>; b@example.org": {"Acme [Billing] <a@example.org>", "b@example.org"},
	} {
		m, err := bareComposer(t).AcceptRaw("app@example.com", []string{"a@example.org"}, []byte("To: "+value+"\n"), acceptTime())
		noError(t, err)
		same(t, value, m.To, want)
	}
}

func TestFaultySubmissionIsRefused(t *testing.T) {
	for cause, test := range map[string]struct{ sender, recipient, raw string }{
		"the sender":      {"nobody", "a@example.org", "\r\n"},
		"the recipient":   {"", "a\r\nDATA@example.org", "\r\n"},
		"names no sender": {"", "a@example.org", "Subject: a\r\n\r\n"},
		`before its From that is not a header: "b c"`: {"", "a@example.org", "X-Note: a\r\nb c\r\nFrom: a@example.com\r\n\r\nx"},
		`"X-Token" has a word too long`:               {"a@example.com", "a@example.org", "X-Token: " + strings.Repeat("x", 999)},
		"it is signed":                                {"a@example.com", "a@example.org", "Content-Type: multipart/signed; boundary=b\n\n--b\n\n" + longLine()},
		"the boundary":                                {"a@example.com", "a@example.org", "Content-Type: multipart/mixed; boundary=b\n\n--c\n\n" + longLine()},
		"nested too deep":                             {"a@example.com", "a@example.org", strings.Repeat("Content-Type: message/rfc822\n\n", 40) + longLine()},
		"in a loop":                                   {"a@example.com", "a@example.org", strings.Repeat("Received: by mailq\n", 101)},
		"longer than 256":                             {"a@example.com", "a@example.org", "Resend-Idempotency-Key: " + strings.Repeat("k", 257)},
		"KB of headers":                               {"", "a@example.org", strings.Repeat("X: y\r\n", 50000)},
		"priority":                                    {"", "a@example.org", "X-Mailq-Priority: top\r\n"},
		"that is not a header":                        {"", "a@example.org", "Subject: a\r\nb c\r\nBcc: x@example.org\r\n\r\n"},
	} {
		_, err := bareComposer(t).AcceptRaw(test.sender, []string{test.recipient}, []byte(test.raw), acceptTime())
		refusedAs(t, err, input.Invalid, cause)
	}
}

func FuzzAcceptRaw(f *testing.F) {
	f.Add("From: A <a@example.com>\nbcc: b\n c\nSubject: =?utf-8?b?w6k=?=\nX-Mailq-Priority: low\rDate:\r\n\r\nbody")
	f.Add(nestedMessage(longLine(), "caf\xc3\xa9"))
	f.Add("Subject: \xe9" + longLine() + "\nTo: " + strings.Repeat("a@b.c,", 200))
	f.Add("0\r\r\nb")
	f.Add(" folded\nTo: group: a@b.c, \"d\"@e.f;")
	f.Fuzz(func(t *testing.T, raw string) {
		c := bareComposer(t)
		m, err := c.AcceptRaw("a@example.com", []string{"b@example.org"}, []byte(raw), acceptTime())
		if err != nil {
			return
		}
		m.idempotencyKey = "" // it is not stored
		header, body, _ := strings.Cut(buildStored(t, c, m, modernWire()).wire, "\r\n\r\n")
		header = "\n" + strings.ToLower(header)
		mentions(t, header, "\ndate")
		mentions(t, header, "\nmessage-id")
		same(t, "private header kept", strings.Contains(header, "\nbcc:") || strings.Contains(header, "\nx-mailq-"), false)
		mentions(t, header, "\nfrom")
		if lines := withCRLF(withoutDoubledCR(raw)); !hasLongLine(lines) {
			same(t, "body kept", strings.HasSuffix(strings.TrimRight(lines, "\r\n"), strings.TrimRight(body, "\r\n")), true)
		}
		buildStored(t, c, m, Wire{})
		same(t, "has a sender domain", len(m.SenderDomains()) > 0, true)
		same(t, "control characters in the summary", hasControl(m.Subject+m.From+m.MessageID+strings.Join(m.To, "")), false)
	})
}
