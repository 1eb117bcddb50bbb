package mail

import (
	"bytes"
	"mime"
	netmail "net/mail"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"

	"mailq/internal/input"
)

// rawField is one header field as it was written.
type rawField struct {
	name  string
	lines string // the whole field, with its folds and last CRLF
}

func newField(name, value string) rawField {
	var lines bytes.Buffer
	writeHeader(&lines, name, value)
	return rawField{name, lines.String()}
}

// splitHeader cuts the header fields off a message whose lines end in CRLF. It gives up once past maxRawHeader.
func splitHeader(message string) (fields []rawField, rest string) {
	rest = message
	for len(message)-len(rest) <= maxRawHeader {
		name, isField := fieldName(rest)
		if !isField {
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

// fieldName reports whether text begins with a field.
func fieldName(text string) (name string, isField bool) {
	line, _, _ := strings.Cut(text, "\n")
	name, _, found := strings.Cut(line, ":")
	if name = strings.TrimRight(name, " \t"); !found || !isHeaderName(name) {
		return "", false
	}
	return name, true
}

func hasField(fields []rawField, name string) bool {
	return slices.ContainsFunc(fields, func(f rawField) bool { return strings.EqualFold(f.name, name) })
}

// value returns the field's unfolded value, in memory of its own.
func (f rawField) value() string {
	_, value, _ := strings.Cut(f.lines, ":")
	return strings.TrimSpace(strings.ReplaceAll(value, crlf, ""))
}

var addressParser = netmail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}}

// addresses returns those that can be read. They are only shown: the envelope decides who gets the message.
func (f rawField) addresses() (addresses []Address) {
	value := singleLine(f.value())
	if list, err := addressParser.ParseList(value); err == nil { // this one knows groups and comments
		for _, one := range list {
			if spec, ok := ParsePath(one.Address); ok {
				addresses = append(addresses, Address{one.Name, spec})
			}
		}
	} else {
		for text := range splitAddresses(value) {
			if address, err := parseMailbox(text); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	for i, address := range addresses { // apps put encoded words in quotes, and readers decode them even there
		name := singleLine(decodeWords(address.Name))
		addresses[i].Name = strings.ToValidUTF8(name[:min(len(name), maxName)], "")
	}
	return addresses
}

// encoded returns the field in ASCII, as far as its kind allows: an address or a URL has no such form.
func (f rawField) encoded() rawField {
	if !utf8.ValidString(f.lines) { // as readers guess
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
