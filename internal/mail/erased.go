package mail

import (
	"slices"
	"strings"

	json "github.com/goccy/go-json"
)

// Erased finds and redacts the addresses of people who have asked to be erased.
type Erased struct {
	// Is takes an address in its envelope form and any letter case. It is a function since all that may be kept of an
	// erased address is a hash.
	Is func(spec string) bool
	// Others are known to be other people's, though they may end like an erased one: sales/ana@example.org.
	Others []string
}

const redacted = "[erased]"

// Redact replaces each erased address in a value. A value that is itself somebody else's address stays as it is, even
// if its end looks like an erased one.
func (erased Erased) Redact(value string) string {
	clean := erased.replace(value)
	if clean == value {
		return value
	}
	if address, err := ParseAddress(value); err == nil {
		erased.Others = append(slices.Clip(erased.Others), address.Spec)
		return erased.replace(value)
	}
	return clean
}

func (erased Erased) replace(text string) string {
	var out strings.Builder
	copied := 0
	for start, end := range erased.mentions(text) {
		out.WriteString(text[copied:max(start, copied)] + redacted)
		copied = end
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// RedactJSON is Redact for each string of a document. An erased mailbox that is a "from", or in a list, loses its name too.
func (erased Erased) RedactJSON(document []byte) []byte {
	var out []byte
	rest, previous := frozen(document), ""
	for {
		open := strings.IndexByte(rest, '"')
		if open < 0 {
			return append(out, erased.Redact(rest)...)
		}
		end := open + 1
		for ; end < len(rest) && rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(rest))
		between, literal, key := rest[:open], rest[open:end], ""
		if between == ":" {
			key = previous
		} else if strings.HasSuffix(between, "[") || between == "," {
			key = inList
		}
		out = append(append(out, between...), erased.redactLiteral(key, literal)...)
		rest, previous = rest[end:], literal
	}
}

const inList = "[]"

func (erased Erased) redactLiteral(key, literal string) string {
	if !strings.ContainsAny(literal, "@%") {
		return literal
	}
	var text string
	if !strings.Contains(literal, `\`) {
		text = strings.Trim(literal, `"`)
	} else if json.Unmarshal([]byte(literal), &text) != nil {
		return erased.Redact(literal)
	}
	clean := erased.Redact(text)
	if clean == text {
		return literal
	}
	if key == `"from"` && erased.isMailbox(text) {
		clean = ""
	} else if key == inList && erased.isMailbox(text) {
		clean = redacted
	}
	encoded, _ := json.MarshalWithOption(clean, json.DisableHTMLEscape()) // a string, so it cannot fail
	return string(encoded)
}

func (erased Erased) isMailbox(text string) bool {
	address, err := ParseAddress(text)
	return err == nil && erased.Is(address.Spec)
}

// RedactSummary is RedactJSON for a Summary, from whose lists an erased mailbox goes whole.
func (erased Erased) RedactSummary(encoded []byte) []byte {
	var s Summary
	if clean := erased.RedactJSON(encoded); slices.Equal(clean, encoded) || json.Unmarshal(encoded, &s) != nil {
		return clean
	}
	for _, list := range []*[]string{&s.To, &s.Cc, &s.Bcc, &s.ReplyTo} {
		*list = slices.DeleteFunc(*list, erased.isMailbox)
	}
	encoded, _ = json.Marshal(&s) // plain data, so it cannot fail
	return erased.RedactJSON(encoded)
}
