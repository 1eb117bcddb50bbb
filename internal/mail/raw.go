package mail

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"mailq/internal/input"
)

const maxRawHeader = 256 << 10

// AcceptRaw takes a message from SMTP submission, to be relayed as it came, except that Date and Message-ID are
// added if missing, Bcc and X-Mailq-* are removed, and every line ends in CRLF. An empty sender is the null reverse
// path. The result shares no memory with raw. Every error is an *input.Error.
func (c *Composer) AcceptRaw(sender string, recipients []string, raw []byte, now time.Time) (*Message, error) {
	if len(raw) > MaxSize {
		return nil, input.OverLimit("the message", MaxSize)
	}
	m := new(Message)
	if err := m.acceptEnvelope(sender, recipients); err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	writeLines(&lines, frozen(raw))
	endLine(&lines)
	text := frozen(lines.Bytes())
	if hasLongLine(text) {
		return nil, input.Invalidf("the message has a line longer than %d bytes: encode it as quoted-printable or base64", maxLine)
	}
	fields, rest := splitHeader(text)
	if len(text)-len(rest) > maxRawHeader {
		return nil, input.Invalidf("the message has more than %d KB of headers", maxRawHeader>>10)
	}
	header, opts := m.filterHeader(fields, now)
	if err := opts.applyTo(m); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(rest, crlf) {
		// The body began without a blank line. If that was a broken header instead, a Bcc after it would be shown.
		if stray, _, _ := strings.Cut(rest, crlf+crlf); strings.Contains(strings.ToLower(stray), "\nbcc:") {
			return nil, input.Invalidf("the message has a line among its headers that is not a header")
		}
		header += crlf
	}
	m.rawHeader, m.rawBody = header, rest
	return m, nil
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

// ParsePath checks the address of a MAIL or RCPT command and returns its envelope form. SMTP servers hand over a
// local part without its quotes, so they are put back where it needs them.
func ParsePath(path string) (spec string, ok bool) {
	if at := strings.LastIndexByte(path, '@'); at >= 0 && !isLocalPart(path[:at]) {
		path = quoteString(path[:at]) + path[at:]
	}
	return parseSpec(path)
}

// filterHeader returns the header to relay and the options that it gave, and fills in the summary.
func (m *Message) filterHeader(fields []rawField, now time.Time) (string, options) {
	var (
		kept    bytes.Buffer
		opts    options
		from    []Address
		hasDate bool
	)
	for _, field := range fields {
		name := strings.ToLower(field.name)
		if strings.HasPrefix(name, optionPrefix) {
			opts.set(name, field.value())
			continue
		}
		switch name {
		case "bcc", "resent-bcc":
			continue
		case "date":
			if field.value() == "" {
				continue
			}
			hasDate = true
		case "message-id":
			if field.value() == "" {
				continue
			}
			m.MessageID = singleLine(field.value())
		case "subject":
			subject := singleLine(decodeWords(field.value()))
			m.Subject = strings.ToValidUTF8(subject[:min(len(subject), maxSubject)], "")
		case "from":
			from = append(from, field.addresses()...)
		case "to":
			m.to = append(m.to, field.addresses()...)
		case "cc":
			m.cc = append(m.cc, field.addresses()...)
		case "reply-to":
			m.replyTo = append(m.replyTo, field.addresses()...)
		}
		kept.WriteString(field.lines)
	}
	m.summarizeAddresses(from)
	if !hasDate {
		writeHeader(&kept, "Date", now.Format(time.RFC1123Z))
	}
	if m.MessageID == "" {
		m.MessageID = newMessageID(cmp.Or(m.FromDomain(), "mailq.invalid"))
		writeHeader(&kept, "Message-ID", m.MessageID)
	}
	return kept.String(), opts
}

// summarizeAddresses shows as Bcc whoever is in the envelope but not in To or Cc.
func (m *Message) summarizeAddresses(from []Address) {
	m.from = Address{Spec: m.Sender}
	if len(from) > 0 {
		m.from = from[0]
	}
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

// rawField is one header field as it was written.
type rawField struct {
	name  string
	lines string // the whole field, with its folds and last CRLF
}

// splitHeader cuts the header fields off a message whose lines end in CRLF. It gives up once past maxRawHeader.
func splitHeader(message string) (fields []rawField, rest string) {
	rest = message
	for len(message)-len(rest) <= maxRawHeader {
		line, _, _ := strings.Cut(rest, "\n")
		name, _, found := strings.Cut(line, ":")
		if name = strings.TrimRight(name, " \t"); !found || !isHeaderName(name) {
			break
		}
		end := 0
		for line := range strings.Lines(rest) {
			if end > 0 && line[0] != ' ' && line[0] != '\t' {
				break
			}
			end += len(line)
		}
		fields, rest = append(fields, rawField{name, rest[:end]}), rest[end:]
	}
	return fields, rest
}

func hasField(fields []rawField, name string) bool {
	return slices.ContainsFunc(fields, func(f rawField) bool { return strings.EqualFold(f.name, name) })
}

// value returns the field's unfolded value, in memory of its own.
func (f rawField) value() string {
	_, value, _ := strings.Cut(f.lines, ":")
	return strings.TrimSpace(strings.ReplaceAll(value, crlf, ""))
}

// addresses returns those that can be read. They are only shown: the envelope decides who gets the message.
func (f rawField) addresses() []Address {
	var addresses []Address
	for text := range splitAddresses(singleLine(f.value())) {
		if address, err := parseMailbox(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
