package mail

import (
	"cmp"
	netmail "net/mail"
	"slices"
	"strings"
	"time"

	"mailq/internal/input"
)

const (
	maxHeaderName  = 100
	maxHeaderValue = 32 << 10
	maxDate        = 64
)

// acceptHeaders checks a caller's headers. It takes out those that mailq reads, and keeps the rest for sending.
func (m *Message) acceptHeaders(headers []Header) (options, error) {
	var opts options
	if len(headers) > maxHeaders {
		return opts, input.TooMany("headers", maxHeaders)
	}
	for i, header := range headers {
		// Symfony and Laravel pass a long value on already folded.
		header.Value = strings.TrimSpace(strings.ReplaceAll(header.Value, crlf+" ", " "))
		if header.Value == "" {
			continue
		}
		fault := headerFault(header)
		if fault == "" && slices.ContainsFunc(headers[:i], named(header.Name)) {
			fault = "is given twice"
		}
		if fault == "" {
			fault = m.takeHeader(header, &opts)
		}
		if fault != "" {
			return opts, input.Invalidf("headers: %s %s", input.Excerpt(header.Name), fault)
		}
	}
	return opts, nil
}

// takeHeader puts a header in its place, or says why it has none.
func (m *Message) takeHeader(h Header, opts *options) (fault string) {
	switch name := strings.ToLower(h.Name); {
	case name == "message-id":
		id := unbracket(h.Value)
		if !isIdentifier(id) || !strings.Contains(id, "@") {
			return "must look like <unique@example.com>"
		}
		m.MessageID = "<" + id + ">"
	case name == "reply-to":
		return m.addReplyTo(h.Value)
	case name == "return-path":
		address, err := ParseAddress(h.Value)
		if err != nil && h.Value != "<>" {
			return "must be one address, such as <bounces@example.com>"
		}
		m.Sender = address.Spec
	case name == "date":
		date, ok := headerDate(h.Value)
		if !ok {
			return `must be a date with its zone, such as "Thu, 31 Jan 2030 09:00:00 +0100"`
		}
		m.headers = append(m.headers, Header{"Date", date})
	case strings.HasPrefix(name, optionPrefix):
		if !opts.set(name, h.Value) {
			return "is not X-Mailq-Priority, X-Mailq-Expires-In, X-Mailq-Locale or X-Mailq-Topic"
		}
	default:
		m.headers = append(m.headers, h)
		if strings.EqualFold(name, frameworkTag) {
			m.addTag(Tag{frameworkTag, singleLine(decodeWords(h.Value))})
		}
	}
	return ""
}

// addReplyTo joins the header to the field. Symfony gives both, with only the first address in the field.
func (m *Message) addReplyTo(value string) (fault string) {
	addresses, err := parseAddressField("reply_to", []string{value})
	if err != nil {
		return "is read as " + err.Error()
	}
	for _, address := range addresses {
		if i := slices.IndexFunc(m.replyTo, func(a Address) bool { return strings.EqualFold(a.Spec, address.Spec) }); i >= 0 {
			m.replyTo[i].Name = cmp.Or(m.replyTo[i].Name, address.Name)
		} else {
			m.replyTo = append(m.replyTo, address)
		}
	}
	if len(m.replyTo) > maxAddresses {
		return "makes too many addresses together with reply_to"
	}
	m.ReplyTo = displayForms(m.replyTo)
	return ""
}

// headerDate also takes RFC 3339, which is what Rails makes of a Time.
func headerDate(text string) (string, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.Format(time.RFC1123Z), true
	}
	_, err := netmail.ParseDate(text)
	return text, err == nil && len(text) <= maxDate && isASCII(text)
}

// addTag skips what cannot be a tag, since it is still a valid header.
func (m *Message) addTag(tag Tag) {
	if len(tag.Value) <= maxTag && !slices.Contains(m.Tags, tag) {
		m.Tags = append(slices.Clip(m.Tags), tag) // the email's own tags may be used again
	}
}

// headerFault says why a header cannot be sent, or returns "".
func headerFault(h Header) string {
	name := strings.ToLower(h.Name)
	switch name {
	case "from", "to", "cc", "bcc", "subject":
		return "cannot be a header: use the " + name + " field"
	case "resent-bcc":
		return "cannot be a header: use the bcc field"
	case "mime-version", "content-type", "content-transfer-encoding", "dkim-signature":
		return "cannot be given: it is set when the message is sent"
	}
	switch {
	case !isHeaderName(h.Name) || len(h.Name) > maxHeaderName:
		return "is not a header name"
	case len(h.Value) > maxHeaderValue:
		return "is longer than 32 KB"
	case hasControl(strings.ReplaceAll(h.Value, "\t", " ")):
		return "has a line break or another control character"
	case name == "reply-to" || name == "return-path": // read as addresses, and not sent as they are
	case !isASCII(h.Value) && isStructured(name):
		return "must be ASCII: percent-encode URLs, and write domains in punycode"
	case isASCII(h.Value) && !canFold(h.Name, h.Value):
		return "has a word too long for a line of 998 bytes"
	}
	return senderFault(h)
}
