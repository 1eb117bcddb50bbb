package mail

import (
	"cmp"
	"mime"
	"slices"
	"strings"
)

// maxNesting bounds the work on a submitted message, since each level of parts is searched once more.
const maxNesting = 30

// An entity is a submitted message or one of its parts (RFC 2045, 2.4), as it was written. Its lines end in CRLF.
type entity struct {
	fields []rawField
	body   string
}

func parseEntity(text string) entity {
	fields, rest := splitHeader(text)
	return entity{fields, strings.TrimPrefix(rest, crlf)}
}

// get returns the value of the first field of a name.
func (e entity) get(name string) string {
	if i := slices.IndexFunc(e.fields, fieldNamed(name)); i >= 0 {
		return e.fields[i].value()
	}
	return ""
}

// set replaces the fields of a name.
func (e *entity) set(name, value string) {
	e.remove(name)
	e.fields = append(e.fields, newField(name, value))
}

// remove drops the fields of a name, and leaves copies of the entity as they are.
func (e *entity) remove(name string) {
	e.fields = slices.DeleteFunc(slices.Clone(e.fields), fieldNamed(name))
}

func (e entity) header() string {
	var header strings.Builder
	for _, field := range e.fields {
		header.WriteString(field.lines)
	}
	return header.String()
}

// media returns the type in lower case, and a boundary if the entity has parts.
func (e entity) media(fallback string) (media, boundary string) {
	value := cmp.Or(e.get("Content-Type"), fallback)
	media, _, _ = strings.Cut(strings.ToLower(value), ";")
	if media = strings.TrimSpace(media); !strings.HasPrefix(media, "multipart/") {
		return media, ""
	}
	if _, parameters, err := mime.ParseMediaType(value); err == nil {
		return media, parameters["boundary"]
	}
	// Apps leave out the quotes that a boundary such as ----=_Part needs.
	_, boundary, _ = strings.Cut(value, "boundary=")
	boundary, _, _ = strings.Cut(boundary, ";")
	return media, strings.Trim(boundary, `" `)
}

// A multipart is a body cut at its delimiters. The line break before a delimiter belongs to it (RFC 2046, 5.1.1).
type multipart struct {
	preamble, epilogue string
	parts              []string
	delimiters         []string // one before each part, and the closing one if the message has it
}

func splitMultipart(body, boundary string) (m multipart) {
	if boundary == "" {
		return m
	}
	dashes, start, end := "--"+boundary, 0, 0
	for line := range strings.Lines(body) {
		end += len(line)
		rest, found := strings.CutPrefix(line, dashes)
		if !found {
			continue
		}
		rest, closes := strings.CutPrefix(rest, "--")
		if strings.TrimSpace(rest) != "" {
			continue
		}
		before := strings.TrimSuffix(body[start:end-len(line)], crlf)
		if len(m.delimiters) == 0 {
			m.preamble = before
		} else {
			m.parts = append(m.parts, before)
		}
		m.delimiters, start = append(m.delimiters, body[start+len(before):end]), end
		if closes {
			m.epilogue = body[end:]
			return m
		}
	}
	if len(m.delimiters) > 0 {
		m.parts = append(m.parts, body[start:])
	}
	return m
}

// entity returns a submitted message. Its header holds the blank line if the client left that out.
func (m *Message) entity() entity {
	var e entity
	for rest := m.rawHeader; rest != "" && rest != crlf; { // what was added may have taken it past maxRawHeader
		var fields []rawField
		if fields, rest = splitHeader(rest); len(fields) == 0 {
			break
		}
		e.fields = append(e.fields, fields...)
	}
	e.body = strings.TrimPrefix(m.rawBody, crlf)
	return e
}
