package mail

import (
	"bytes"
	"crypto/sha256"
	"regexp"
	"slices"
)

// InPayload reports whether what Marshal wrote names an erased address. It does not look in shared content.
func (erased Erased) InPayload(payload []byte) bool {
	m, err := unmarshal(payload)
	if err != nil {
		return erased.In(payload)
	}
	inJSON := func(document []byte) bool { return !bytes.Equal(erased.RedactJSON(document), document) }
	return erased.sends(m) || slices.ContainsFunc(m.replyTo, erased.isAddress) ||
		slices.ContainsFunc(m.shortTexts(), func(text *string) bool { return erased.Redact(*text) != *text }) ||
		inJSON(m.variables) || inJSON(m.commonVariables.data) || erased.inHeaders(m.headers) ||
		slices.ContainsFunc([]string{m.html.text(), m.text.text(), m.rawHeader, m.rawBody}, erased.in) ||
		slices.ContainsFunc(m.attachments, func(file attachment) bool { return erased.In(file.content.data) }) ||
		m.isRaw() && erased.inEncodedParts(m)
}

// RedactPayload returns a message that can be sent without an erased address. It is given the shared content that
// names the address, and the result no longer refers to that. It returns nil if the address is the sender, or is in
// an attachment, a template or an encoded part.
func (erased Erased) RedactPayload(payload []byte, shared [][]byte) []byte {
	m, err := unmarshal(payload)
	if err != nil {
		return nil
	}
	for _, content := range shared {
		hash := sha256.Sum256(content)
		for _, b := range []*blob{&m.html, &m.text, &m.commonVariables} {
			if b.hash == hash {
				*b = newBlob(content)
			}
		}
		for other := range m.Shared {
			if other == hash {
				return nil
			}
		}
	}
	erased.redactMessage(m)
	if payload = m.Marshal(); erased.InPayload(payload) {
		return nil
	}
	return payload
}

var replyToField = regexp.MustCompile(`(?im)^reply-to:.*\n([ \t].*\n)*`)

func (erased Erased) redactMessage(m *Message) {
	m.replyTo = slices.DeleteFunc(m.replyTo, erased.isAddress)
	for _, text := range m.shortTexts() {
		*text = erased.Redact(*text)
	}
	for _, b := range []*blob{&m.html, &m.text} {
		if !b.isShared() {
			*b = textBlob(erased.replace(b.text()))
		}
	}
	if m.variables = erased.RedactJSON(m.variables); !m.commonVariables.isShared() {
		m.commonVariables = newBlob(erased.RedactJSON(m.commonVariables.data))
	}
	header := replyToField.ReplaceAllStringFunc(m.rawHeader, func(field string) string {
		if erased.mentioned(field) {
			return ""
		}
		return field
	})
	m.rawHeader, m.rawBody = erased.replace(header), erased.replace(m.rawBody)
}

// shortTexts are the free texts of a message, other than its bodies.
func (m *Message) shortTexts() []*string {
	texts := []*string{&m.MessageID, &m.Subject, &m.from.Name}
	for _, list := range [][]Address{m.to, m.cc, m.replyTo} {
		for i := range list {
			texts = append(texts, &list[i].Name)
		}
	}
	for i := range m.Bcc {
		texts = append(texts, &m.Bcc[i])
	}
	for i := range m.headers {
		texts = append(texts, &m.headers[i].Value)
	}
	for i := range m.Tags {
		texts = append(texts, &m.Tags[i].Name, &m.Tags[i].Value)
	}
	for i := range m.attachments {
		file := &m.attachments[i]
		texts = append(texts, &file.filename, &file.contentID, &file.contentType)
	}
	return texts
}

func (erased Erased) isAddress(a Address) bool { return erased.Is(a.Spec) }

func (erased Erased) sends(m *Message) bool { return erased.isAddress(m.from) || erased.Is(m.Sender) }

func (erased Erased) inHeaders(headers []Header) bool {
	return slices.ContainsFunc(headers, func(h Header) bool {
		value := decodeWords(h.Value)
		return erased.Redact(value) != value
	})
}

// inEncodedParts looks behind a submitted message's base64 and quoted-printable. One that cannot be read may name anybody.
func (erased Erased) inEncodedParts(m *Message) (found bool) {
	defer func() { found = recover() != nil || found }()
	content, err := m.rawContent()
	return err != nil || erased.in(content.HTML) || erased.in(content.Text) || erased.inHeaders(content.Headers) ||
		slices.ContainsFunc(content.Attachments, func(file Attachment) bool { return erased.in(file.Filename) || erased.In(file.Content) })
}
