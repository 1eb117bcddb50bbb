package mail

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"mailq/internal/input"
)

const (
	maxSpec = 254 // RFC 5321, 4.5.3.1.3
	maxName = 400 // fits one line even if every byte needs a backslash
	// maxAddressText bounds the work on one address, in whichever way it is written.
	maxAddressText = 2000
)

// Address is one mailbox.
type Address struct {
	Name string
	// Spec is the form for the envelope: the local part as given, with its case and quotes, and the domain in
	// lower-case punycode.
	Spec string
}

// String returns the address for people to read. ParseAddress reads it back.
func (a Address) String() string {
	switch {
	case a.Name == "":
		return a.Spec
	case strings.ContainsAny(a.Name, `"\<>@,;()`) || strings.Contains(a.Name, "=?"):
		return quoteString(a.Name) + " <" + a.Spec + ">"
	}
	return a.Name + " <" + a.Spec + ">"
}

// headerForm returns the address as a header must spell it.
func (a Address) headerForm() string {
	switch {
	case a.Name == "":
		return a.Spec
	case needsEncoding(a.Name):
		return encodeWords(a.Name) + " <" + a.Spec + ">"
	}
	return quoteString(a.Name) + " <" + a.Spec + ">"
}

// ParseAddress reads exactly one address, as people type it: unlike in a header, a name needs no quotes around its
// commas, dots or brackets.
func ParseAddress(text string) (Address, error) {
	var only string
	for one := range splitAddresses(text) {
		if only != "" {
			return Address{}, fmt.Errorf("%s holds more than one address", input.Excerpt(text))
		}
		only = one
	}
	return parseMailbox(only)
}

// splitAddresses cuts a list at commas and semicolons. A comma before an address's @ is part of its name.
func splitAddresses(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		emit := func(one string) bool {
			one = strings.TrimFunc(strings.TrimLeft(one, ",; "), isInvisible)
			return one == "" || yield(one)
		}
		start, quoted, complete := 0, false, false
		for i := 0; i < len(text); i++ {
			switch char := text[i]; {
			case char == '"':
				quoted = !quoted
			case quoted:
				if char == '\\' {
					i++
				}
			case char == '@':
				complete = true
			case complete && (char == ',' || char == ';'):
				if !emit(text[start:i]) {
					return
				}
				start, complete = i+1, false
			}
		}
		emit(text[start:])
	}
}

func parseMailbox(text string) (Address, error) {
	if len(text) > maxAddressText {
		return Address{}, fmt.Errorf("%s is too long for an email address", input.Excerpt(text))
	}
	name, spec := "", text
	if open := strings.LastIndexByte(text, '<'); open >= 0 && strings.HasSuffix(text, ">") {
		name, spec = text[:open], text[open+1:len(text)-1]
	} else if open := strings.IndexByte(text, '('); open >= 0 && strings.HasSuffix(text, ")") {
		name, spec = text[open+1:len(text)-1], text[:open]
	}
	spec, ok := parseSpec(strings.TrimFunc(spec, isInvisible))
	// A domain without a dot is nearly always a typing mistake.
	if domain := Domain(spec); !ok || !strings.Contains(domain, ".") && domain != "localhost" {
		return Address{}, fmt.Errorf("%s is not an email address", input.Excerpt(text))
	}
	name, quoted := unquoteString(strings.TrimSpace(name))
	if !quoted {
		if hidesAddress(name, spec) {
			return Address{}, fmt.Errorf("%s is ambiguous: put a comma between addresses, or quotes around the name", input.Excerpt(text))
		}
		name = decodeWords(name)
	}
	if len(name) > maxName || hasControl(name) {
		return Address{}, fmt.Errorf("the name in %s must be one line of at most %d bytes", input.Excerpt(text), maxName)
	}
	return Address{strings.TrimSpace(strings.TrimLeftFunc(name, isInvisible)), spec}, nil
}

// isInvisible is true of white space, and of the zero-width and direction marks that come along when an address is pasted.
func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r)
}

// hidesAddress reports whether an unquoted name may be another recipient, who would silently get nothing.
func hidesAddress(name, spec string) bool {
	for word := range strings.FieldsSeq(name) {
		if other, ok := parseSpec(word); ok && !strings.EqualFold(other, spec) {
			return true
		}
	}
	return strings.ContainsAny(name, "<>")
}

// parseSpec checks local@domain (RFC 5321, 4.1.2, and RFC 6531) and returns its envelope form.
func parseSpec(text string) (string, bool) {
	at := strings.LastIndexByte(text, '@')
	if at < 0 || !isLocalPart(text[:at]) {
		return "", false
	}
	domain, ok := asciiDomain(text[at+1:])
	if domain != text[at+1:] {
		text = text[:at+1] + domain
	}
	return text, ok && len(text) <= maxSpec
}

func isLocalPart(local string) bool {
	if inner, quoted := unquoteString(local); quoted {
		return inner != "" && !strings.ContainsFunc(inner, func(r rune) bool { return r == '<' || r == '>' || !isVisible(r) })
	}
	for atom := range strings.SplitSeq(local, ".") {
		if atom == "" || strings.ContainsFunc(atom, func(r rune) bool { return !isAtomRune(r) }) {
			return false
		}
	}
	return true
}

func isAtomRune(r rune) bool {
	return isLetterOrDigit(r) || isVisible(r) && !strings.ContainsRune(` "(),:;<>@[\]`, r)
}

func isVisible(r rune) bool { return unicode.IsPrint(r) && r != utf8.RuneError }

func isLetterOrDigit(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// ParsePath checks the address of a MAIL or RCPT command and returns its envelope form. SMTP servers hand over a
// local part without its quotes, so they are put back where it needs them.
func ParsePath(path string) (spec string, ok bool) {
	if at := strings.LastIndexByte(path, '@'); at >= 0 && !isLocalPart(path[:at]) {
		path = quoteString(path[:at]) + path[at:]
	}
	return parseSpec(path)
}
