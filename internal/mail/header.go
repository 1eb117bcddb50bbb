package mail

import (
	"bytes"
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jhillyerd/enmime/v2"
)

const (
	foldAt        = 76 // RFC 2047, 2
	maxIdentifier = 900
)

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

// truncate cuts text to at most so many bytes, between characters.
func truncate(text string, most int) string {
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}

// inASCII returns a header's value as it is, or else as encoded words.
func inASCII(value string) string {
	if isASCII(value) {
		return value
	}
	return encodeWords(value)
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

func decodeWords(text string) string {
	if !strings.Contains(text, "=?") {
		return text
	}
	return enmime.DecodeRFC2047(text)
}

func quoteString(text string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`) + `"`
}

// unquoteString opens text if the whole of it is one quoted string, and otherwise returns it as it is.
func unquoteString(text string) (inner string, quoted bool) {
	if !strings.HasPrefix(text, `"`) {
		return text, false
	}
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			if i < len(text)-1 {
				break
			}
			return out.String(), true
		}
		if text[i] == '\\' && i < len(text)-1 {
			i++
		}
		out.WriteByte(text[i])
	}
	return text, false
}

func named(name string) func(Header) bool {
	return func(h Header) bool { return strings.EqualFold(h.Name, name) }
}

// isStructured reports whether programs parse the header, so that an encoded word would break it (RFC 2047, 5).
func isStructured(lowerName string) bool {
	return strings.HasPrefix(lowerName, "list-") || strings.HasPrefix(lowerName, "resent-") ||
		strings.HasSuffix(lowerName, "-to") || lowerName == "references" || lowerName == "sender"
}
