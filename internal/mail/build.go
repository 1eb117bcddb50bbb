package mail

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Wire is what a message is built for.
type Wire struct {
	Date     time.Time // for the Date header
	EightBit bool      // the relay offers 8BITMIME
	UTF8     bool      // the relay offers SMTPUTF8; without it, addresses that need it are left out of the headers
	// Stamp is headers by which feedback finds the message. They replace its own of the same names.
	Stamp []Header
	// UnsubscribeURL is the recipient's own link, for mail with a topic. Without it, such mail is built as a preview.
	UnsubscribeURL string
	Habits
}

// Habits are what a provider's relay does to mail, or asks of it, beyond what it offers in SMTP.
type Habits struct {
	SevenBit     bool   // it garbles 8-bit text, though it offers 8BITMIME
	ReplacesDate bool   // so a signature must leave Date out
	OneSignature bool   // it refuses mail with a second DKIM-Signature
	Header       Header // added to mail that lacks it
}

// Needs is what MAIL must declare for a built message. It is never more than the Wire offered.
type Needs struct {
	EightBit, UTF8 bool
}

// Build appends the whole message to out, signed if there is a key for its From domain. Every line ends in CRLF and
// has at most 998 bytes; dots are not stuffed. After an error, out is as it was.
func (c *Composer) Build(out *bytes.Buffer, m *Message, w Wire) (Needs, error) {
	start := out.Len()
	signers := c.signersFor(m.FromDomain())
	needs := Needs{UTF8: w.UTF8 && m.hasUTF8Address()}
	if w.Header.Name != "" && !m.hasHeader(w.Header.Name) {
		writeHeader(out, w.Header.Name, w.Header.Value)
	}
	m = m.writeStamp(out, w.Stamp)
	if m.Topic != "" {
		m = m.offerUnsubscribe(out, w)
	}
	var err error
	if m.isRaw() {
		needs = m.writeRaw(out, w)
	} else {
		// A later server may re-encode 8-bit text, which would break a signature (RFC 6376, 5.3).
		needs.EightBit, err = c.compose(out, m, w, w.EightBit && !w.SevenBit && len(signers) == 0)
		needs.EightBit = needs.EightBit || needs.UTF8 && w.EightBit
	}
	if err == nil {
		err = sign(out, start, signers, w.Habits)
	}
	if err != nil {
		out.Truncate(start)
		return Needs{}, err
	}
	return needs, nil
}

func (m *Message) hasHeader(name string) bool {
	submitted, _ := splitHeader(m.rawHeader)
	return hasField(submitted, name) || slices.ContainsFunc(m.headers, named(name))
}

func (m *Message) hasUTF8Address() bool {
	specIsUTF8 := func(spec string) bool { return !isASCII(spec) }
	isUTF8 := func(a Address) bool { return specIsUTF8(a.Spec) }
	return specIsUTF8(m.Sender) || slices.ContainsFunc(m.Recipients, specIsUTF8) || isUTF8(m.from) ||
		slices.ContainsFunc(m.to, isUTF8) || slices.ContainsFunc(m.cc, isUTF8) || slices.ContainsFunc(m.replyTo, isUTF8)
}

// compose writes a message that is not raw, and reports whether it has 8-bit text.
func (c *Composer) compose(out *bytes.Buffer, m *Message, w Wire, allowEightBit bool) (eightBit bool, err error) {
	if !w.UTF8 && !isASCII(m.from.Spec) {
		return false, fmt.Errorf("the sender %s needs SMTPUTF8, which the relay does not offer", m.from.Spec)
	}
	content, err := m.Content()
	if err != nil {
		return false, err
	}
	m.writeHeaders(out, w)
	return c.writeParts(out, content, m.attachments, allowEightBit)
}

func (m *Message) writeHeaders(out *bytes.Buffer, w Wire) {
	writeHeader(out, "From", m.from.headerForm())
	writeAddresses(out, "To", m.to, w.UTF8)
	writeAddresses(out, "Cc", m.cc, w.UTF8)
	writeAddresses(out, "Reply-To", m.replyTo, w.UTF8)
	subject := m.Subject
	if needsEncoding(subject) || !canFold("Subject", subject) {
		subject = encodeWords(subject)
	}
	writeHeader(out, "Subject", subject)
	for _, header := range m.headers {
		writeHeader(out, header.Name, inASCII(header.Value))
	}
	if !slices.ContainsFunc(m.headers, named("Date")) {
		writeHeader(out, "Date", w.Date.Format(time.RFC1123Z))
	}
	writeHeader(out, "Message-ID", m.MessageID)
	writeHeader(out, "MIME-Version", "1.0")
}

func writeAddresses(out *bytes.Buffer, name string, addresses []Address, allowUTF8 bool) {
	if list := addressList(addresses, allowUTF8); list != "" {
		writeHeader(out, name, list)
	}
}

func addressList(addresses []Address, allowUTF8 bool) string {
	forms := make([]string, 0, 4)
	for _, address := range addresses {
		if allowUTF8 || isASCII(address.Spec) {
			forms = append(forms, address.headerForm())
		}
	}
	return strings.Join(forms, ", ")
}

// writeRaw appends a submitted message. It is re-encoded for a relay that takes no 8-bit text, or goes as it came
// if that cannot be done: most such relays pass it on all the same.
func (m *Message) writeRaw(out *bytes.Buffer, w Wire) (needs Needs) {
	header, body := m.rawHeader, strings.TrimPrefix(m.rawBody, crlf)
	isPlain := isASCII(header) && isASCII(body)
	separator := m.rawBody[:len(m.rawBody)-len(body)]
	if !isPlain && (!w.EightBit || w.SevenBit) {
		if e, err := (recoder{sevenBit: true}).message(m.entity(), 0); err == nil {
			header, separator, body = e.header(), crlf, e.body
			isPlain = isASCII(header) && isASCII(body)
		}
	}
	out.Grow(len(header) + len(body) + 2*len(crlf))
	out.WriteString(header)
	out.WriteString(separator)
	out.WriteString(body)
	endLine(out)
	return Needs{
		EightBit: w.EightBit && !isPlain,
		UTF8:     w.UTF8 && (m.hasUTF8Address() || !isASCII(header) && utf8.ValidString(header)),
	}
}
