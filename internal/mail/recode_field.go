package mail

import (
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"mailq/internal/input"
)

// encoded returns the field in ASCII, as far as its kind allows: an address or a URL has no such form.
func (f rawField) encoded() rawField {
	if !utf8.ValidString(f.lines) { // mail readers guess this charset too
		f.lines, _ = charmap.Windows1252.NewDecoder().String(f.lines)
	}
	switch name := strings.ToLower(f.name); {
	case name == "content-type" || name == "content-disposition":
		if kind, parameters, err := mime.ParseMediaType(f.value()); err == nil {
			return newField(f.name, mime.FormatMediaType(kind, parameters))
		}
	case holdsNames.MatchString(name) && name != "in-reply-to":
		return newField(f.name, strings.TrimSpace(addressToken.ReplaceAllStringFunc(f.value(), encodeAddressToken)))
	case !isStructured(name) && name != "received" && !strings.HasSuffix(name, "-id"):
		return f.inWords()
	}
	return f
}

const quotedString = `"(?:[^"\\]|\\.)*"`

var (
	holdsNames = regexp.MustCompile(`^(resent-)?(from|sender|to|cc)$|-to$|^list-id$`)
	// addressToken finds an address in brackets, a comment, or else a name or a bare address.
	addressToken = regexp.MustCompile(`<[^>]*>|\([^()]*\)|(?:` + quotedString + `|[^",:;<()])+`)
	quotedWords  = regexp.MustCompile(quotedString)
)

// encodeAddressToken works on one piece at a time, so that groups and addresses that cannot be read stay in the field.
func encodeAddressToken(token string) string {
	if isASCII(token) {
		return token
	}
	switch inner := strings.Trim(token, "<>()"); token[0] {
	case '(':
		return "(" + encodeWords(decodeWords(inner)) + ")"
	case '<':
		if spec, ok := parseSpec(inner); ok {
			return "<" + spec + ">"
		}
		return token
	}
	token = strings.TrimSpace(token)
	if spec, ok := parseSpec(token); ok {
		return " " + spec
	}
	name := quotedWords.ReplaceAllStringFunc(token, func(quoted string) string {
		inner, _ := unquoteString(quoted)
		return inner
	})
	return " " + encodeWords(decodeWords(name)) + " "
}

func (f rawField) inWords() rawField { return newField(f.name, encodeWords(decodeWords(f.value()))) }

// folded returns the field with no line too long.
func (f rawField) folded() (rawField, error) {
	if !hasLongLine(f.lines) {
		return f, nil
	}
	isSubject := strings.EqualFold(f.name, "Subject")
	var out strings.Builder
	for line := range strings.Lines(f.lines) {
		for indent := ""; line != ""; {
			out.WriteString(indent)
			room := maxLine - len(indent)
			if len(strings.TrimSuffix(line, crlf)) <= room {
				out.WriteString(line)
				break
			}
			end := foldPoint(line, room, !isSubject)
			if end == 0 && isSubject {
				return f.inWords(), nil
			} else if end == 0 {
				return f, input.Invalidf("the header %s has a word too long for a line of %d bytes", input.Excerpt(f.name), maxLine)
			}
			out.WriteString(line[:end])
			if line, indent = line[end:], ""; line[0] != ' ' && line[0] != '\t' && line != crlf {
				indent = " "
			}
			if strings.TrimSpace(line) == "" { // a line of spaces alone would end the header for some readers
				line = ""
			}
			out.WriteString(crlf)
		}
	}
	return rawField{f.name, out.String()}, nil
}

// foldPoint returns the last place within room to break a line at, or 0. That is at white space, which changes
// nothing, or else between the items of a list, where an added space means nothing.
func foldPoint(line string, room int, mayBeList bool) (point int) {
	start := len(line) - len(strings.TrimLeft(line, " \t"))
	if start >= room {
		return 0
	}
	if space := strings.LastIndexAny(line[start:room+1], " \t"); space > 0 {
		return start + len(strings.TrimRight(line[start:start+space], " \t"))
	}
	for i, quoted := start, false; mayBeList && i < room; i++ {
		switch char := line[i]; {
		case char == '\\':
			i++
		case char == '"':
			quoted = !quoted
		case !quoted && (char == ',' || char == ';' || char == '>'):
			point = i + 1
		}
	}
	return point
}
