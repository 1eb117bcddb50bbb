package mail

import (
	"bytes"
	"mime"
	netmail "net/mail"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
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

func fieldNamed(name string) func(rawField) bool {
	return func(f rawField) bool { return strings.EqualFold(f.name, name) }
}

func hasField(fields []rawField, name string) bool {
	return slices.ContainsFunc(fields, fieldNamed(name))
}

// decoded returns the field as a reader sees it.
func (f rawField) decoded() Header { return Header{f.name, singleLine(decodeWords(f.value()))} }

// value returns the field's unfolded value, in memory of its own.
func (f rawField) value() string {
	_, value, _ := strings.Cut(f.lines, ":")
	return strings.TrimSpace(strings.ReplaceAll(value, crlf, ""))
}

var addressParser = netmail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}}

// addresses returns those that can be read. They are only shown: the envelope decides who gets the message.
func (f rawField) addresses() (addresses []Address) {
	value := singleLine(f.value())
	if list, err := addressParser.ParseList(value); err == nil { // unlike parseMailbox, it knows groups and comments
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
		addresses[i].Name = truncate(singleLine(decodeWords(address.Name)), maxName)
	}
	return addresses
}
