package mail

import (
	"cmp"
	"fmt"
	"io"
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
	for _, field := range e.fields {
		if strings.EqualFold(field.name, name) {
			return field.value()
		}
	}
	return ""
}

// set replaces the fields of a name.
func (e *entity) set(name, value string) {
	e.fields = slices.DeleteFunc(slices.Clone(e.fields), func(f rawField) bool { return strings.EqualFold(f.name, name) })
	e.fields = append(e.fields, newField(name, value))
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

// writeContent writes the bodies of all parts, without the boundaries that a client makes anew for each try.
func (e entity) writeContent(to io.Writer, depth int) {
	_, boundary := e.media("")
	parts := splitMultipart(e.body, boundary).parts
	if len(parts) == 0 || depth == maxNesting {
		fmt.Fprintln(to, len(e.body))
		_, _ = io.WriteString(to, e.body)
		return
	}
	for _, part := range parts {
		parseEntity(part).writeContent(to, depth+1)
	}
}
