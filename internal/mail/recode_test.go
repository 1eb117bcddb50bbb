package mail

import (
	"encoding/base64"
	"strings"
	"testing"
)

func longLine() string { return strings.Repeat("<td>cell</td>", 400) }

const untouchedPart = "--outer\r\nContent-Type: text/plain; name=short.txt\r\n\r\nleft  as it is \r\n--outer--\r\n"

// nestedMessage has html in an alternative, and forwarded in an attached message.
func nestedMessage(html, forwarded string) string {
	return withCRLF("From: app@example.com\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=outer\nContent-Transfer-Encoding: 8bit\n\n"+
		"A preamble\n--outer\nContent-Type: multipart/alternative; boundary==_inner\n\n--=_inner\n\nText\n"+
		"--=_inner\nContent-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n"+html+"\n--=_inner--\n"+
		"--outer\nContent-Type: message/rfc822\nContent-Disposition: attachment\n\nSubject: Old\n\n"+forwarded+"\n") + untouchedPart
}

func TestOnlyThePartWithALongLineIsReencoded(t *testing.T) {
	// A soft line break falls before each of these boundaries in turn.
	html := longLine() + strings.Repeat("é--outer--", 80)
	d := submitRaw(t, bareComposer(t), nestedMessage(html, "Grüße"))
	same(t, "HTML", d.HTML, html)
	mentions(t, d.wire, "--=_inner\r\n\r\nText\r\n--=_inner\r\n")
	mentions(t, d.wire, "Subject: Old\r\n\r\nGrüße\r\n"+untouchedPart)
	mentions(t, d.wire, "\r\n\r\nA preamble\r\n--outer\r\n")
	same(t, "boundaries", strings.Count(d.wire, "\n--outer"), 4)
	same(t, "needs", d.needs, Needs{EightBit: true})
}

func TestALongLineIsMendedInEveryEncoding(t *testing.T) {
	text := "é = " + longLine() + "\r\n"
	const utf8Text = "Content-Type: text/plain; charset=utf-8\n"
	for name, raw := range map[string]string{
		"not MIME":         "Subject: a\n\n" + text,
		"no blank line":    "Subject: a\n" + text,
		"labelled 7bit":    utf8Text + "Content-Transfer-Encoding: 7BIT\n\n" + text,
		"unwrapped base64": utf8Text + "Content-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(text)),
		"unwrapped QP":     utf8Text + "Content-Transfer-Encoding: Quoted-Printable\n\n=C3=A9 =3D=\n " + longLine() + "\n",
	} {
		d := submitRaw(t, bareComposer(t), raw)
		same(t, name, d.Text, text)
		same(t, name+": MIME-Version", d.header["Mime-Version"], []string{"1.0"})
		same(t, name+": encodings", len(d.header["Content-Transfer-Encoding"]), 1)
	}
}

func TestALongHeaderIsFolded(t *testing.T) {
	ids := strings.Repeat("<0123456789@example.com>", 100)
	for name, value := range map[string]string{
		"References": strings.ReplaceAll(ids, "><", "> <"), "Subject": strings.Repeat("x,", 900), "X-Words": strings.Repeat("word ", 900) + "end",
	} {
		same(t, name, submitRaw(t, bareComposer(t), name+": "+value+"\n\nx").GetHeader(name), value)
	}
	for name, value := range map[string]string{
		"References": ids, "To": strings.Repeat(`"a,b"<a@example.org>,`, 200) + "b@example.org", "X-Smtpapi": "[" + strings.Repeat(`"a,b",`, 900) + "1]",
	} {
		got := submitRaw(t, bareComposer(t), name+": "+value+"\n\nx").header.Get(name)
		same(t, name, strings.ReplaceAll(got, " ", ""), value)
		same(t, name+": a space in quotes", strings.Contains(got, "a, b"), false)
	}
}

func TestEightBitMailIsReencodedOnlyForARelayThatCannotTakeIt(t *testing.T) {
	const header = "Subject: Grüße\r\nTo: Zoë <zoe@example.org>\r\nDate: today\r\nMessage-ID: <1@example.com>\r\n"
	raw := header + strings.Replace(nestedMessage("<p>Grüße</p>", "Привет"), "attachment", `attachment; filename="März.eml"`, 1)
	c := bareComposer(t)
	m, err := c.AcceptRaw("app@example.com", []string{"zoe@example.org"}, []byte(raw), acceptTime())
	noError(t, err)
	for _, w := range []Wire{{EightBit: true}, modernWire()} {
		d := buildStored(t, c, m, w)
		same(t, "wire", d.wire, raw)
		same(t, "needs", d.needs, Needs{EightBit: true, UTF8: w.UTF8})
	}
	for _, w := range []Wire{{}, {EightBit: true, Habits: Habits{SevenBit: true}}} {
		d := storeAndBuild(t, c, m, w)
		same(t, "ASCII", isASCII(d.wire) && !strings.Contains(d.wire, "8bit"), true)
		same(t, "needs", d.needs, Needs{})
		same(t, "subject and HTML", d.GetHeader("Subject")+d.HTML, "Grüße<p>Grüße</p>")
		same(t, "To", d.addresses(t, "To"), []Address{{"Zoë", "zoe@example.org"}})
		same(t, "file name", d.Attachments[0].FileName, "März.eml")
		mentions(t, d.wire, "charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n"+base64.StdEncoding.EncodeToString([]byte("Привет")))
		mentions(t, d.wire, untouchedPart)
	}
}

func TestEncodingNamesKeepsEveryAddressAndGroup(t *testing.T) {
	c := bareComposer(t)
	for field, want := range map[string]string{
		`To: Équipe: a@example.org, "Ü, x" <b@example.org>;, root`: `Équipe : a@example.org, Ü, x <b@example.org>;, root`,
		`Cc: c@example.org (Zoë), d@bücher.example`:                `c@example.org (Zoë), d@xn--bcher-kva.example`,
		`Resent-From: "Zoë" Müller <z@bücher.example>`:             `Zoë Müller <z@xn--bcher-kva.example>`,
		`List-Id: Liste é <l.example.com>`:                         `Liste é <l.example.com>`,
	} {
		name, _, _ := strings.Cut(field, ":")
		d := storeAndBuild(t, c, submitRaw(t, c, field+"\n\nx").message, Wire{})
		same(t, name, decodeWords(d.header.Get(name)), want)
		same(t, name+" is ASCII", isASCII(d.wire), true)
	}
}

func TestSignedOrLatin1MailIsNeitherBrokenNorDeclaredUTF8(t *testing.T) {
	const signed = "Content-Type: multipart/signed; boundary=b\r\n\r\n--b\r\n\r\nGrüße\r\n--b--\r\n"
	c := bareComposer(t)
	mentions(t, buildStored(t, c, submitRaw(t, c, signed).message, Wire{}).wire, "\r\n--b\r\n\r\nGrüße\r\n--b--\r\n")
	latin1 := submitRaw(t, c, "Subject: caf\xe9\n\nx")
	same(t, "needs", latin1.needs, Needs{EightBit: true})
	same(t, "subject", storeAndBuild(t, c, latin1.message, Wire{}).GetHeader("Subject"), "café")
}
