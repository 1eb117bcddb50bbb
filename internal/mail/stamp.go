package mail

import (
	"bytes"
	"slices"
	"strings"
)

// HeadersWith returns the caller's own headers whose names start with a prefix, in any letter case, decoded.
func (m *Message) HeadersWith(prefix string) (found []Header) {
	matches := func(name string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	}
	for _, header := range m.headers {
		if matches(header.Name) {
			found = append(found, Header{header.Name, decodeWords(header.Value)})
		}
	}
	for _, field := range m.entity().fields {
		if matches(field.name) {
			found = append(found, Header{field.name, decodeWords(field.value())})
		}
	}
	return found
}

// writeStamp writes the stamp's headers, except any that SMTP cannot carry. It returns the message without its own
// headers of the same names.
func (m *Message) writeStamp(out *bytes.Buffer, stamp []Header) *Message {
	for _, header := range stamp {
		header.Value = inASCII(header.Value)
		if hasControl(header.Value) || !canFold(header.Name, header.Value) {
			continue
		}
		writeHeader(out, header.Name, header.Value)
		if !strings.HasPrefix(header.Name, "X-Mailq-") && m.hasHeader(header.Name) { // acceptance has removed those
			m = m.withoutHeader(header.Name)
		}
	}
	return m
}

func (m *Message) withoutHeader(name string) *Message {
	rest := *m
	rest.headers = slices.DeleteFunc(slices.Clone(m.headers), named(name))
	if m.isRaw() {
		e := m.entity()
		end := m.rawHeader[len(e.header()):]
		e.remove(name)
		rest.rawHeader = e.header() + end
	}
	return &rest
}
