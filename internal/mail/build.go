package mail

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/textproto"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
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
		b := mimeBuilder{out: out, allowEightBit: w.EightBit && !w.SevenBit && len(signers) == 0}
		err = m.compose(&b, w)
		needs.EightBit = b.usedEightBit || needs.UTF8 && w.EightBit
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

func (m *Message) compose(b *mimeBuilder, w Wire) error {
	if !w.UTF8 && !isASCII(m.from.Spec) {
		return fmt.Errorf("the sender %s needs SMTPUTF8, which the relay does not offer", m.from.Spec)
	}
	content, err := m.Content()
	if err != nil {
		return err
	}
	b.reserve(content)
	m.writeHeaders(b.out, w.UTF8)
	return b.write(content, m.MessageID, m.date(w))
}

// date is the caller's own, if there is one.
func (m *Message) date(w Wire) string {
	if i := slices.IndexFunc(m.headers, named("Date")); i >= 0 {
		return m.headers[i].Value
	}
	return w.Date.Format(time.RFC1123Z)
}

func (m *Message) writeHeaders(out *bytes.Buffer, allowUTF8 bool) {
	writeHeader(out, "From", m.from.headerForm())
	writeAddresses(out, "To", m.to, allowUTF8)
	writeAddresses(out, "Cc", m.cc, allowUTF8)
	writeAddresses(out, "Reply-To", m.replyTo, allowUTF8)
	subject := m.Subject
	if needsEncoding(subject) || !canFold("Subject", subject) {
		subject = encodeWords(subject)
	}
	writeHeader(out, "Subject", subject)
	for _, header := range m.headers {
		if strings.EqualFold(header.Name, "Date") {
			continue // go-mail always writes one
		}
		if !isASCII(header.Value) {
			header.Value = encodeWords(header.Value)
		}
		writeHeader(out, header.Name, header.Value)
	}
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

// mimeBuilder has go-mail lay out the parts and write their headers, and writes each part's content itself.
// go-mail would copy every part through a buffer of its own, and encodes as quoted-printable what it labels 7bit.
type mimeBuilder struct {
	out                         *bytes.Buffer
	allowEightBit, usedEightBit bool
}

// reserve grows the buffer once, so that a large attachment is not copied as it fills.
func (b *mimeBuilder) reserve(content Content) {
	const headerRoom = 2048
	size := headerRoom + base64Size(len(content.HTML)+len(content.Text))
	for _, file := range content.Attachments {
		size += headerRoom + base64Size(len(file.Content))
	}
	b.out.Grow(size)
}

func (b *mimeBuilder) write(content Content, messageID, date string) error {
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.SetGenHeader(gomail.HeaderDate, date)
	msg.SetGenHeader(gomail.HeaderMessageID, messageID)
	if content.Text != "" || content.HTML == "" {
		b.addText(msg, gomail.TypeTextPlain, content.Text)
	}
	if content.HTML != "" {
		b.addText(msg, gomail.TypeTextHTML, content.HTML)
	}
	for _, file := range content.Attachments {
		if disposition := content.Disposition(file); disposition == "inline" {
			msg.SetEmbeds(append(msg.GetEmbeds(), b.file(file, disposition)))
		} else {
			msg.SetAttachments(append(msg.GetAttachments(), b.file(file, disposition)))
		}
	}
	_, err := msg.WriteTo(b.out)
	endLine(b.out)
	return err
}

func (b *mimeBuilder) addText(msg *gomail.Msg, media gomail.ContentType, text string) {
	encoding := chooseEncoding(text, b.allowEightBit)
	b.usedEightBit = b.usedEightBit || encoding == gomail.NoEncoding
	msg.AddAlternativeWriter(media, func(io.Writer) (int64, error) {
		writeText(b.out, text, encoding)
		return 0, nil
	}, gomail.WithPartEncoding(encoding))
}

// file sets every header of the part: go-mail's own would change the file's name.
func (b *mimeBuilder) file(file Attachment, disposition string) *gomail.File {
	media, encoding := file.ContentType, gomail.EncodingB64
	// A message or multipart may not be base64 (RFC 2045, 6.4): it goes as it is, or else as plain bytes.
	if strings.HasPrefix(media, "message/") && chooseEncoding(frozen(file.Content), false) == gomail.EncodingUSASCII {
		encoding = gomail.EncodingUSASCII
	} else if strings.HasPrefix(media, "message/") || strings.HasPrefix(media, "multipart/") {
		media = octetStream
	}
	header := textproto.MIMEHeader{}
	header.Set("Content-Type", media+nameParameter("name", file.Filename))
	header.Set("Content-Disposition", disposition+nameParameter("filename", file.Filename))
	header.Set("Content-Transfer-Encoding", encoding.String())
	if file.ContentID != "" {
		header.Set("Content-ID", "<"+file.ContentID+">")
	}
	return &gomail.File{Header: header, Writer: func(io.Writer) (int64, error) {
		if encoding == gomail.EncodingB64 {
			writeBase64(b.out, file.Content)
		} else {
			writeLines(b.out, frozen(file.Content))
		}
		return 0, nil
	}}
}

// nameParameter returns `; key=filename`, quoted or encoded as in RFC 2231 where that is needed.
func nameParameter(key, filename string) string {
	if filename == "" {
		return ""
	}
	return strings.TrimPrefix(mime.FormatMediaType("x", map[string]string{key: filename}), "x")
}
