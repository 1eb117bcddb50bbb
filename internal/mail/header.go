package mail

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mailq/internal/input"
)

const (
	foldAt         = 76 // RFC 2047, 2
	maxHeaderName  = 100
	maxHeaderValue = 32 << 10
	maxIdentifier  = 900
)

// acceptHeaders checks a caller's headers. It takes out those that mailq reads, and keeps the rest for sending.
func (m *Message) acceptHeaders(headers []Header) (options, error) {
	var opts options
	if len(headers) > maxHeaders {
		return opts, input.TooMany("headers", maxHeaders)
	}
	for i, header := range headers {
		header.Value = strings.TrimSpace(header.Value)
		if header.Value == "" {
			continue
		}
		if fault := headerFault(header); fault != "" {
			return opts, input.Invalidf("headers: %s %s", input.Excerpt(header.Name), fault)
		}
		if slices.ContainsFunc(headers[:i], func(h Header) bool { return strings.EqualFold(h.Name, header.Name) }) {
			return opts, input.Invalidf("headers: %s is given twice", input.Excerpt(header.Name))
		}
		switch name := strings.ToLower(header.Name); {
		case name == "message-id":
			id := unbracket(header.Value)
			if !isIdentifier(id) || !strings.Contains(id, "@") {
				return opts, input.Invalidf("headers: %s must look like <unique@example.com>", input.Excerpt(header.Name))
			}
			m.MessageID = "<" + id + ">"
		case strings.HasPrefix(name, optionPrefix):
			if !opts.set(name, header.Value) {
				return opts, input.Invalidf("headers: %s is not X-Mailq-Priority, X-Mailq-Expires-In or X-Mailq-Locale", input.Excerpt(header.Name))
			}
		default:
			m.headers = append(m.headers, header)
		}
	}
	return opts, nil
}

// headerFault says why a header cannot be sent, or returns "".
func headerFault(h Header) string {
	name := strings.ToLower(h.Name)
	switch name {
	case "from", "to", "cc", "bcc", "reply-to", "subject":
		return "cannot be a header: use the " + strings.ReplaceAll(name, "-", "_") + " field"
	case "resent-bcc":
		return "cannot be a header: use the bcc field"
	case "date", "mime-version", "content-type", "content-transfer-encoding", "return-path", "dkim-signature":
		return "cannot be given: it is set when the message is sent"
	}
	switch {
	case !isHeaderName(h.Name) || len(h.Name) > maxHeaderName:
		return "is not a header name"
	case len(h.Value) > maxHeaderValue:
		return "is longer than 32 KB"
	case hasControl(strings.ReplaceAll(h.Value, "\t", " ")):
		return "has a line break or another control character"
	case !isASCII(h.Value) && isStructured(name):
		return "must be ASCII: percent-encode URLs, and write domains in punycode"
	case isASCII(h.Value) && !canFold(h.Name, h.Value):
		return "has a word too long for a line of 998 bytes"
	}
	return ""
}

// isStructured reports whether programs parse the header, so that an encoded word would break it (RFC 2047, 5).
func isStructured(lowerName string) bool {
	return strings.HasPrefix(lowerName, "list-") || strings.HasPrefix(lowerName, "resent-") ||
		strings.HasSuffix(lowerName, "-to") || lowerName == "references" || lowerName == "sender"
}

func isHeaderName(name string) bool { return isToken(name, ":") }

// isIdentifier reports whether id can stand between the angle brackets of a Message-ID or Content-ID.
func isIdentifier(id string) bool { return len(id) <= maxIdentifier && isToken(id, "<>") }

func isToken(text, except string) bool {
	return text != "" && !strings.ContainsAny(text, except) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func unbracket(id string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(id), "<"), ">")
}

func hasControl(text string) bool {
	return strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text)
}

// singleLine turns each run of line breaks and other control characters into a space.
func singleLine(text string) string {
	if hasControl(text) {
		text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), unicode.IsControl), " ")
	}
	return strings.TrimSpace(text)
}

// writeHeader writes one field, folded. go-mail's own folding drops spaces and lets lines grow past maxLine.
func writeHeader(out *bytes.Buffer, name, value string) {
	out.WriteString(name)
	out.WriteString(": ")
	for column, first := len(name)+2, true; value != ""; first = false {
		word := nextWord(value)
		if !first && column+len(word) > foldAt {
			out.WriteString(crlf)
			column = 0
		}
		out.WriteString(word)
		column += len(word)
		value = value[len(word):]
	}
	out.WriteString(crlf)
}

// nextWord returns text up to its next fold point: a lone space, since readers shrink a longer run at a fold.
func nextWord(text string) string {
	for i := 1; i < len(text)-1; i++ {
		if text[i] == ' ' && text[i-1] > ' ' && text[i+1] > ' ' {
			return text[:i]
		}
	}
	return text
}

func canFold(name, value string) bool {
	for room := maxLine - len(name) - 2; len(value) > room; room = maxLine {
		word := nextWord(value)
		if len(word) > room {
			return false
		}
		value = value[len(word):]
	}
	return true
}

// needsEncoding reports whether text would not read back as it is. That includes what looks like an encoded word.
func needsEncoding(text string) bool { return !isASCII(text) || strings.Contains(text, "=?") }

// encodeWords writes text as RFC 2047 words. The mime package will not do that for ASCII, which sometimes needs it.
func encodeWords(text string) string {
	const most = 39 // bytes to a word, so that the first fits beside a header's name
	var words []byte
	for text != "" {
		n := min(most, len(text))
		for n < len(text) && n > most-utf8.UTFMax && !utf8.RuneStart(text[n]) {
			n--
		}
		words = append(words, " =?utf-8?b?"...)
		words = base64.StdEncoding.AppendEncode(words, []byte(text[:n]))
		words = append(words, "?="...)
		text = text[n:]
	}
	return strings.TrimPrefix(string(words), " ")
}
