package mail

import (
	"iter"
	"strings"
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
