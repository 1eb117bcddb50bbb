package plaintext

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// decodedText returns the current text as a reader sees it.
func (t *tokenizer) decodedText() string {
	text := withLineFeeds(t.text)
	if t.rawIn != 0 {
		text = withoutNUL(text)
	}
	if hasEntities := t.rawIn == 0 || t.rawIn == atom.Textarea || t.rawIn == atom.Title; hasEntities && strings.Contains(text, "&") {
		text = html.UnescapeString(text)
	}
	return text
}

// attribute returns the decoded value of one of the current tag's attributes, or "".
func (t *tokenizer) attribute(name int) string {
	if !t.given[name] {
		return ""
	}
	return unescapeAttribute(withoutNUL(withLineFeeds(t.attributes[name])))
}

func withLineFeeds(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

// unescapeAttribute decodes only whole names. Unlike in text, the &copy of a link's "?a=1&copy=2&copyright" is no entity.
func unescapeAttribute(value string) string {
	plain, references, found := strings.Cut(value, "&")
	if !found {
		return value
	}
	decoded := append(make([]byte, 0, len(value)), plain...)
	for piece := range strings.SplitSeq(references, "&") {
		rest := strings.TrimLeftFunc(piece, func(r rune) bool { return r < 0x80 && isLetter(byte(r)) || '0' <= r && r <= '9' })
		switch {
		case strings.HasPrefix(piece, "#"):
			decoded = append(decoded, html.UnescapeString("&"+piece)...)
		case strings.HasPrefix(rest, "="):
			decoded = append(append(decoded, '&'), piece...)
		default:
			rest = strings.TrimPrefix(rest, ";")
			decoded = append(append(decoded, wholeEntity("&"+piece[:len(piece)-len(rest)])...), rest...)
		}
	}
	return string(decoded)
}

// wholeEntity decodes a reference, unless only its beginning is an entity's name.
func wholeEntity(reference string) string {
	decoded := html.UnescapeString(reference)
	if len(decoded) > 1 && decoded[len(decoded)-1] == reference[len(reference)-1] {
		return reference
	}
	return decoded
}
