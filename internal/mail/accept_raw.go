package mail

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"mailq/internal/input"
)

const (
	maxRawHeader = 256 << 10
	maxHops      = 100 // RFC 5321, 6.3
	// idempotencyHeader is the name that Resend's SMTP takes.
	idempotencyHeader = "resend-idempotency-key"
	maxIdempotencyKey = 256
)

// AcceptRaw takes a message from SMTP submission, to be relayed as it came, except that From, Date and Message-ID are
// added if missing, Bcc and the X-Mailq- options are removed, every line ends in CRLF, and a field or part with a line
// too long is folded or re-encoded. An empty sender is the null reverse path. The result shares no memory with raw.
// Every error is an *input.Error.
func (c *Composer) AcceptRaw(sender string, recipients []string, raw []byte, now time.Time) (*Message, error) {
	if len(raw) > MaxSize {
		return nil, input.OverLimit("the message", MaxSize)
	}
	m := new(Message)
	if err := m.acceptEnvelope(sender, recipients); err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	writeLines(&lines, withoutDoubledCR(frozen(raw)))
	endLine(&lines)
	text := withoutFilePrefix(frozen(lines.Bytes()))
	fields, rest := splitHeader(text)
	if len(text)-len(rest) > maxRawHeader {
		return nil, input.Invalidf("the message has more than %d KB of headers", maxRawHeader>>10)
	}
	if err := checkHeader(fields, rest); err != nil {
		return nil, err
	}
	e := entity{body: strings.TrimPrefix(rest, crlf)}
	var opts options
	if e.fields, opts = m.filterHeader(fields); utf8.RuneCountInString(m.idempotencyKey) > maxIdempotencyKey {
		return nil, input.Invalidf("Resend-Idempotency-Key is longer than %d characters", maxIdempotencyKey)
	}
	if err := cmp.Or(opts.applyTo(m), m.completeHeader(&e, c.from, now)); err != nil {
		return nil, err
	}
	e, err := recoder{}.message(e, 0)
	if err != nil {
		return nil, err
	}
	if hasLongLine(rest) && len(e.body) > MaxSize {
		return nil, input.Invalidf("the message has a line longer than %d bytes, and is over %d MB once that is encoded", maxLine, MaxSize>>20)
	}
	m.rawHeader, m.rawBody = e.header(), rest
	if !strings.HasPrefix(rest, crlf) || hasLongLine(rest) {
		m.rawBody = crlf + e.body
	}
	if err := c.acceptTopic(m, opts.topic); err != nil {
		return nil, err
	}
	return m, nil
}

// withoutDoubledCR repairs the CR CR LF of an app that turns LF into CRLF twice. Read as two line ends, the first would
// end the header, and Bcc would show in the body.
func withoutDoubledCR(text string) string {
	if !strings.Contains(text, "\r\r\n") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for piece := range strings.SplitAfterSeq(text, crlf) {
		if line, ended := strings.CutSuffix(piece, crlf); ended {
			out.WriteString(strings.TrimRight(line, "\r"))
			piece = crlf
		}
		out.WriteString(piece)
	}
	return out.String()
}

// withoutFilePrefix drops what a message brings from a file: a byte order mark, or the first line of an mbox.
func withoutFilePrefix(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	line, rest, _ := strings.Cut(text, crlf)
	if _, isField := fieldName(line); strings.HasPrefix(line, "From ") && !isField {
		if _, isField := fieldName(rest); isField {
			return rest
		}
	}
	return text
}

// checkHeader refuses a header that would not be read as it was meant. rest is all that follows the fields.
func checkHeader(fields []rawField, rest string) error {
	hops := 0
	for _, field := range fields {
		if strings.EqualFold(field.name, "Received") {
			hops++
		} else if fault := senderFault(Header{field.name, field.value()}); fault != "" {
			return input.Invalidf("the header %s %s", field.name, fault)
		}
	}
	if hops > maxHops {
		return input.Invalidf("the message has more than %d Received headers: it is going round in a loop", maxHops)
	}
	if strings.HasPrefix(rest, crlf) {
		return nil
	}
	// Some scripts begin the body without a blank line, which is taken. But if more fields follow, the stray line was
	// a broken field, and those would end up in the body.
	paragraph, _, _ := strings.Cut(rest[:min(len(rest), maxRawHeader)], crlf+crlf)
	stray, later, _ := strings.Cut(paragraph, crlf)
	missing := slices.DeleteFunc([]string{"from", "to", "cc", "subject", "reply-to", "content-type", "content-transfer-encoding"},
		func(name string) bool { return hasField(fields, name) })
	for line := range strings.Lines(later) {
		name, _ := fieldName(line)
		if lower := strings.ToLower(name); slices.Contains(missing, lower) || isPrivate(lower) {
			return input.Invalidf("the message has a line before its %s that is not a header: %s. Indent it if it continues the one above",
				name, input.Excerpt(stray))
		}
	}
	return nil
}

// isPrivate reports whether a header is never relayed.
func isPrivate(lowerName string) bool {
	return lowerName == "bcc" || lowerName == "resent-bcc" || lowerName == idempotencyHeader || strings.HasPrefix(lowerName, optionPrefix)
}

// AddReceived records on a submitted message how it came (RFC 5321, 4.4). via is all that stands before the date.
func (m *Message) AddReceived(via string, now time.Time) {
	m.rawHeader = newField("Received", via+"; "+now.Format(time.RFC1123Z)).lines + m.rawHeader
}

func (m *Message) acceptEnvelope(sender string, recipients []string) error {
	if sender != "" {
		var ok bool
		if m.Sender, ok = ParsePath(sender); !ok {
			return input.Invalidf("the sender %s is not an email address", input.Excerpt(sender))
		}
	}
	if len(recipients) == 0 {
		return input.Required("a recipient")
	}
	addresses := make([]Address, len(recipients))
	for i, recipient := range recipients {
		var ok bool
		if addresses[i].Spec, ok = ParsePath(recipient); !ok {
			return input.Invalidf("the recipient %s is not an email address", input.Excerpt(recipient))
		}
	}
	m.Recipients = distinctSpecs(addresses)
	return nil
}

// filterHeader returns the fields to relay and the options that they gave, and fills in the summary.
func (m *Message) filterHeader(fields []rawField) (kept []rawField, opts options) {
	for _, field := range fields {
		name, value := strings.ToLower(field.name), field.value()
		switch name {
		case "date", "message-id", "from", "sender":
			if value == "" {
				continue
			}
		}
		switch name {
		case idempotencyHeader:
			m.idempotencyKey = value
		case "message-id":
			m.MessageID = singleLine(value)
		case "subject":
			m.Subject = truncate(field.decoded().Value, maxSubject)
		case "from":
			if from := field.addresses(); len(from) > 0 {
				m.from = cmp.Or(m.from, from[0])
			}
		case "to":
			m.to = append(m.to, field.addresses()...)
		case "cc":
			m.cc = append(m.cc, field.addresses()...)
		case "reply-to":
			m.replyTo = append(m.replyTo, field.addresses()...)
		}
		if strings.HasPrefix(name, optionPrefix) {
			opts.set(name, value)
		} else if !isPrivate(name) {
			kept = append(kept, field)
		}
	}
	return kept, opts
}

// completeHeader adds the fields that every message must have. Without From, the envelope names the sender, or else fallback.
func (m *Message) completeHeader(e *entity, fallback Address, now time.Time) error {
	if m.from = cmp.Or(m.from, Address{Spec: m.Sender}); !hasField(e.fields, "From") {
		if m.from = cmp.Or(m.from, fallback); m.from.Spec == "" {
			return input.Invalidf("the message names no sender: give it a From header, or an address in MAIL FROM")
		}
		e.set("From", m.from.headerForm())
	}
	m.summarizeAddresses()
	if !hasField(e.fields, "Date") {
		e.set("Date", now.Format(time.RFC1123Z))
	}
	if m.MessageID == "" {
		m.MessageID = newMessageID(m.FromDomain())
		e.set("Message-ID", m.MessageID)
	}
	return nil
}

// summarizeAddresses shows as Bcc whoever is in the envelope but not in To or Cc.
func (m *Message) summarizeAddresses() {
	m.showAddresses()
	named := map[string]bool{}
	for _, address := range slices.Concat(m.to, m.cc) {
		named[strings.ToLower(address.Spec)] = true
	}
	for _, recipient := range m.Recipients {
		if !named[strings.ToLower(recipient)] {
			m.Bcc = append(m.Bcc, recipient)
		}
	}
}
