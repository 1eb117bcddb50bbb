package mail

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

const maxDomain = 253

// ParseDomain checks a host name, and returns it in lower-case punycode.
func ParseDomain(text string) (domain string, ok bool) {
	if len(text) > 4*maxDomain { // before the slow work on a name that is not ASCII
		return "", false
	}
	domain, ok = asciiDomain(text)
	return domain, ok && len(domain) <= maxDomain
}

// DomainAndParents yields a.b.example, b.example and example.
func DomainAndParents(domain string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := domain; name != "" && yield(name); {
			_, name, _ = strings.Cut(name, ".")
		}
	}
}

// Domain returns the part of an address after its last @.
func Domain(spec string) string {
	return spec[strings.LastIndexByte(spec, '@')+1:]
}

// asciiDomain checks a host name and returns it in lower-case punycode.
func asciiDomain(domain string) (string, bool) {
	if !isASCII(domain) {
		var err error
		if domain, err = idna.Lookup.ToASCII(strings.ToValidUTF8(domain, " ")); err != nil {
			return "", false
		}
	}
	var last string
	for last = range strings.SplitSeq(domain, ".") {
		if last == "" || len(last) > 63 || last[0] == '-' || last[len(last)-1] == '-' ||
			strings.ContainsFunc(last, func(r rune) bool { return r != '-' && !isLetterOrDigit(r) }) {
			return "", false
		}
	}
	return strings.ToLower(domain), strings.ContainsFunc(last, unicode.IsLetter)
}
