package mail

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime"
	"mime/quotedprintable"
	"slices"
	"strings"
	"testing"
)

func TestAddressesArriveAsPeopleTypedThem(t *testing.T) {
	for typed, want := range map[string][]Address{
		`"Desk, Eva" <eva@example.org>`:               {{"Desk, Eva", "eva@example.org"}},
		`Søndergaard, Åse <ase@example.org>`:          {{"Søndergaard, Åse", "ase@example.org"}},
		`Shop Ltd. [Orders] <o@example.org>`:          {{"Shop Ltd. [Orders]", "o@example.org"}},
		`Bo "Big" O'Hara \o/ <bo@example.org>`:        {{`Bo "Big" O'Hara \o/`, "bo@example.org"}},
		`=?UTF-8?Q?Ren=C3=A9?= <r@example.org>`:       {{"René", "r@example.org"}},
		`eva@example.org <eva@example.org>`:           {{"eva@example.org", "eva@example.org"}},
		`root@localhost (Cron Daemon)`:                {{"Cron Daemon", "root@localhost"}},
		"\u00a0 Eva.Desk@EXAMPLE.Org\t":               {{"", "Eva.Desk@example.org"}},
		"\u200beva@example.org\ufeff":                 {{"", "eva@example.org"}},
		"\u202a\"Eva\" <\u200eeva@example.org>\u202c": {{"Eva", "eva@example.org"}},
		`post@Müller.example`:                         {{"", "post@xn--mller-kva.example"}},
		`x@example.org, y@example.org`:                {{"", "x@example.org"}, {"", "y@example.org"}},
		`Li, X <x@example.org>; y@example.org;`:       {{"Li, X", "x@example.org"}, {"", "y@example.org"}},
	} {
		t.Run(typed, func(t *testing.T) {
			d := deliver(t, bareComposer(t), object{"to": typed}, modernWire())
			same(t, "To", d.addresses(t, "To"), want)
			same(t, "recipients", len(d.message.Recipients), len(want))
			for i, address := range want {
				same(t, "recipient", d.message.Recipients[i], address.Spec)
			}
			same(t, "needs", d.needs, Needs{})
			if len(want) == 1 {
				same(t, "From", deliver(t, bareComposer(t), object{"from": typed}, modernWire()).addresses(t, "From"), want)
			}
		})
	}
}

func TestEnvelopeHoldsEachMailboxOnceAndHidesBcc(t *testing.T) {
	d := deliver(t, bareComposer(t), object{
		"to": `"k m"@example.org`, "cc": []string{`K <"k m"@Example.org>`, "c@example.org"},
		"bcc": "audit@example.net", "reply_to": "help@example.com",
	}, modernWire())
	same(t, "recipients", d.message.Recipients, []string{`"k m"@example.org`, "c@example.org", "audit@example.net"})
	same(t, "Reply-To", d.header.Get("Reply-To"), "help@example.com")
	same(t, "Bcc in the summary", d.message.Bcc, []string{"audit@example.net"})
	same(t, "Bcc on the wire", strings.Contains(d.wire, "audit"), false)
}

func TestInternationalLocalPartNeedsSMTPUTF8(t *testing.T) {
	c, fields := bareComposer(t), object{"to": []string{"zoë@example.org", "kim@example.org"}}
	offered := deliver(t, c, fields, modernWire())
	same(t, "needs SMTPUTF8", offered.needs.UTF8, true)
	same(t, "To", offered.header.Get("To"), "zoë@example.org, kim@example.org")

	old := deliver(t, c, fields, Wire{})
	same(t, "needs", old.needs, Needs{})
	same(t, "To", old.header.Get("To"), "kim@example.org")

	var out bytes.Buffer
	_, err := c.Build(&out, deliver(t, c, object{"from": "zoë@example.org"}, modernWire()).message, Wire{})
	if err == nil || out.Len() > 0 {
		t.Fatalf("built %q from a sender that the relay cannot take", out.String())
	}
}

func TestBodyTakesTheCheapestSafeEncoding(t *testing.T) {
	for name, test := range map[string]struct {
		text     string
		eightBit bool
		encoding string
	}{
		"dots":               {"a\r\n.\r\n..b\r\n.c\r\n", false, "7bit"},
		"longest line":       {strings.Repeat("x", 998) + "\r\n=\r\n", false, "7bit"},
		"one byte more":      {"a\r\n" + strings.Repeat("x", 999) + "\r\n", true, "quoted-printable"},
		"minified":           {strings.Repeat(`<td class="a">b </td>`, 300), true, "quoted-printable"},
		"NUL":                {"a\x00b", true, "quoted-printable"},
		"accents":            {"See you at the café tomorrow\r\n", true, "8bit"},
		"accents, old relay": {"See you at the café tomorrow \r\n", false, "quoted-printable"},
		"Greek, old relay":   {"Καλημέρα\r\nκόσμε", false, "base64"},
	} {
		t.Run(name, func(t *testing.T) {
			d := deliver(t, bareComposer(t), object{"html": test.text, "text": ""}, Wire{EightBit: test.eightBit})
			same(t, "encoding", d.header.Get("Content-Transfer-Encoding"), test.encoding)
			same(t, "needs 8BITMIME", d.needs.EightBit, test.encoding == "8bit")
			same(t, "HTML", d.HTML, test.text)
			same(t, "text", d.Text, "")
		})
	}
}

func TestBareLineBreaksBecomeCRLF(t *testing.T) {
	d := deliver(t, bareComposer(t), object{"text": "a\nb\rc\r\n.\r\r\nd"}, modernWire())
	same(t, "text", d.Text, "a\r\nb\r\nc\r\n.\r\n\r\nd\r\n")
}

func TestHTMLGetsATextPart(t *testing.T) {
	d := deliver(t, bareComposer(t), object{"html": "<p>On its <b>way</b></p>", "text": nil}, modernWire())
	same(t, "type", d.Root.ContentType, "multipart/alternative")
	same(t, "text", strings.TrimSpace(d.Text), "On its way")
}

func TestSubjectArrivesAsOneLineOfText(t *testing.T) {
	for given, want := range map[string]string{
		"📦 订单已发货，请留意查收。您的包裹预计明天送达，谢谢 📦": "",
		"=?utf-8?q?not_encoded?=":                "",
		strings.Repeat("x", 1500):                "",
		strings.Repeat("two  spaces ", 20) + "!": "",
		"Hello\r\nCc: spy@example.org":           "Hello Cc: spy@example.org",
	} {
		if want == "" {
			want = given
		}
		d := deliver(t, bareComposer(t), object{"subject": given}, modernWire())
		subject, err := new(mime.WordDecoder).DecodeHeader(d.header.Get("Subject"))
		noError(t, err)
		same(t, "subject", subject, want)
		same(t, "Cc", d.header.Get("Cc"), "")
		same(t, "recipients", d.message.Recipients, []string{"kim@example.org"})
	}
}

func TestOwnHeadersArriveOnceAsGiven(t *testing.T) {
	given := map[string]string{
		"Message-Id": "<2@example.com>", "In-Reply-To": "<1@example.com>",
		"References":       strings.Repeat("<0@example.com> ", 200) + "<1@example.com>",
		"List-Unsubscribe": "<https://example.com/leave/" + strings.Repeat("7", 500) + ">",
	}
	d := deliver(t, bareComposer(t), object{"headers": given}, modernWire())
	for name, value := range given {
		same(t, name, d.header[name], []string{value})
	}
	d = deliver(t, bareComposer(t), object{"headers": object{"X-Shop": "Köln", "X-Mailq-Priority": "low"}}, modernWire())
	same(t, "X-Shop", d.GetHeader("X-Shop"), "Köln")
	same(t, "X-Mailq-Priority", d.header.Get("X-Mailq-Priority"), "")
	same(t, "Date", d.header.Get("Date"), "Mon, 06 May 2030 07:08:09 +0000")
	same(t, "Message-ID", d.header["Message-Id"], []string{d.message.MessageID})
}

func TestHeadersThatFrameworksAddTakeTheirPlaces(t *testing.T) {
	d := deliver(t, bareComposer(t), object{"reply_to": "desk@example.com", "tags": []Tag{{"kind", "order"}}, "headers": object{
		"Reply-To": "Büro <Desk@example.com>, night@example.com", "date": "Thu, 2 May 2030 18:00:00 -0400 (EDT)",
		"Return-Path": "<back@bounce.example.com>", "X-Tag": "=?utf-8?Q?Gr=C3=BC?=\r\n =?utf-8?Q?n?=",
	}}, modernWire())
	same(t, "Reply-To", d.addresses(t, "Reply-To"), []Address{{"Büro", "desk@example.com"}, {"", "night@example.com"}})
	same(t, "Reply-To lines", len(d.header["Reply-To"]), 1)
	same(t, "Date", d.header["Date"], []string{"Thu, 2 May 2030 18:00:00 -0400 (EDT)"})
	same(t, "envelope", d.message.Sender, "back@bounce.example.com")
	same(t, "From and Return-Path", d.header.Get("From")+d.header.Get("Return-Path"), "shop@example.com")
	same(t, "tags", d.message.Tags, []Tag{{"kind", "order"}, {"X-Tag", "Grün"}})
	same(t, "X-Tag", d.GetHeader("X-Tag"), "Grün")

	d = deliver(t, bareComposer(t), object{"headers": object{"Date": "2030-05-02T18:00:00.000+02:00", "Return-Path": "<>"}}, modernWire())
	same(t, "Date", d.header["Date"], []string{"Thu, 02 May 2030 18:00:00 +0200"})
	same(t, "envelope", d.message.Sender, "")
}

func TestAttachmentsKeepTheirNamesTypesAndBytes(t *testing.T) {
	const event, forwarded = "BEGIN:VCALENDAR\nEND:VCALENDAR\n", "Subject: old\r\n\r\nhi\r\n"
	for name, test := range map[string]struct {
		upload         object
		media, content string
	}{
		`Déclaration "2030".pdf`:          {object{"content": "AP8K"}, "application/pdf", "\x00\xff\n"},
		strings.Repeat("é", 125) + ".png": {object{"content": "AP\r\n8"}, "image/png", "\x00\xff"},
		"bytes":                           {object{"content": []int{0, 255, 10}}, octetStream, "\x00\xff\n"},
		"buffer":                          {object{"content": object{"type": "Buffer", "data": []int{7}}}, octetStream, "\a"},
		"scan":                            {object{"content": "data:image/png;base64,AP8="}, "image/png", "\x00\xff"},
		"scan.pdf":                        {object{"content": "data:application/octet-stream;base64,AP8="}, "application/pdf", "\x00\xff"},
		"camel":                           {object{"content": "AP8=", "contentType": "image/gif"}, "image/gif", "\x00\xff"},
		"notes.txt":                       {object{"content": "w6k="}, "text/plain; charset=utf-8", "é"},
		"event.ics":                       {object{"content": event, "content_type": "text/calendar;method=CANCEL"}, "text/calendar; charset=utf-8; method=CANCEL", event},
		"plain.ics":                       {object{"content": event}, "text/calendar; charset=utf-8", event},
		"old.eml":                         {object{"content": []byte(forwarded), "content_type": "message/rfc822"}, "message/rfc822", forwarded},
	} {
		t.Run(name, func(t *testing.T) {
			test.upload["filename"] = name
			d := deliver(t, bareComposer(t), object{"attachments": []object{test.upload}}, modernWire())
			same(t, "attachments", len(d.Attachments), 1)
			file := d.Attachments[0]
			same(t, "name", file.FileName, name)
			same(t, "content", string(file.Content), test.content)
			mentions(t, file.Header.Get("Content-Type"), test.media+"; name")
		})
	}
}

func TestInlineImageIsRelatedToItsHTML(t *testing.T) {
	d := deliver(t, bareComposer(t), object{"html": `<img src="cid:seal">`, "attachments": []object{
		{"filename": false, "content": "R0lG", "content_type": "image/gif", "inline_content_id": "seal"},
		{"filename": "a.pdf", "content": "JVBE"},
	}}, modernWire())
	same(t, "outer type", d.Root.ContentType, "multipart/mixed")
	image := d.Inlines[0]
	same(t, "Content-ID", image.Header.Get("Content-ID"), "<seal>")
	same(t, "type around the image", image.Parent.ContentType, "multipart/related")
	same(t, "type beside the image", image.Parent.FirstChild.ContentType, "multipart/alternative")
	same(t, "attachment", d.Attachments[0].FileName, "a.pdf")
}

func withCRLF(text string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(text)
}

func FuzzQuotedPrintable(f *testing.F) {
	for n := 70; n < 80; n++ {
		f.Add(strings.Repeat("x", n) + " \né=\t\r" + strings.Repeat(" ", n))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out bytes.Buffer
		writeText(&out, text, "quoted-printable")
		for line := range strings.SplitSeq(out.String(), "\r\n") {
			if len(line) > 76 || !isASCII(line) || hasControl(line) || strings.HasSuffix(line, " ") {
				t.Fatalf("bad line %q", line)
			}
		}
		decoded, err := io.ReadAll(quotedprintable.NewReader(&out))
		noError(t, err)
		same(t, "decoded", string(decoded), withCRLF(text))
	})
}

func FuzzLinesAndBase64(f *testing.F) {
	for _, size := range []int{0, 1, 56, 57, 58, 64 * 57, 64*57 + 1} {
		f.Add(strings.Repeat("a\r\n\rb\n\n\r", size)[:size])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var lines, encoded, want bytes.Buffer
		writeLines(&lines, text)
		same(t, "lines", lines.String(), withCRLF(text))
		writeBase64(&encoded, []byte(text))
		for line := range slices.Chunk([]byte(text), 57) {
			want.WriteString(base64.StdEncoding.EncodeToString(line) + "\r\n")
		}
		same(t, "base64", encoded.String(), want.String())
	})
}

func TestEachMessageHasABoundaryOfItsOwn(t *testing.T) {
	c := bareComposer(t)
	first := deliver(t, c, object{"html": "<p>a</p>"}, modernWire()).Root.Boundary
	forged := "--" + first + "\r\nContent-Type: text/html\r\n\r\n--" + sampleBoundary + "--\r\n"
	second := deliver(t, c, object{"html": "<p>a</p>", "text": forged}, modernWire())
	same(t, "boundary is used again", second.Root.Boundary == first, false)
	same(t, "text", second.Text, forged)
}
