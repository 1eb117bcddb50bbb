package mail

import (
	netmail "net/mail"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// noDomain stands for a From or Sender that names no address, such as "root". It is nobody's domain.
const noDomain = "(none)"

// SenderDomains returns every domain that the message claims to come from, in From, Sender, their Resent- forms and the
// envelope: sorted, each once, in lower-case punycode. There is at least one. A claim that is no host name is among
// them as it was written, or as "(none)".
func (m *Message) SenderDomains() []string {
	var domains []string
	for _, spec := range []string{m.Sender, m.from.Spec} {
		if spec != "" {
			domains = append(domains, Domain(spec))
		}
	}
	headers := slices.Clone(m.headers)
	for _, field := range m.entity().fields {
		if namesSender(field.name) {
			headers = append(headers, Header{field.name, field.value()})
		}
	}
	for _, header := range headers {
		if namesSender(header.Name) {
			claimed, _ := claimedDomains(header.Value) // an unclear one was refused
			domains = append(domains, claimed...)
		}
	}
	if len(domains) == 0 {
		return []string{noDomain}
	}
	slices.Sort(domains)
	return slices.Compact(domains)
}

func namesSender(header string) bool {
	return slices.ContainsFunc([]string{"From", "Sender", "Resent-From", "Resent-Sender"}, func(name string) bool { return strings.EqualFold(header, name) })
}

var (
	// afterAt matches a domain, and any sign after it by which a mail reader might take the domain to go on.
	afterAt = regexp.MustCompile(`@\s*([^\s<>()@,;:"\\]*)(\s*[.(\\]|"[^\s<,;])?`)
	// anyDomain maps a name as a lookup would, and also one that is not valid.
	anyDomain = idna.New(idna.MapForLookup(), idna.StrictDomainName(false))
)

// claimedDomains returns the domains in a From or Sender. Many values break RFC 5322, and mail readers disagree on
// those, so there the domain after every @ counts. isClear is false if comments, quotes or spaces break up a domain.
func claimedDomains(value string) (domains []string, isClear bool) {
	if addresses, err := netmail.ParseAddressList(value); err == nil {
		for _, address := range addresses {
			domains = append(domains, Domain(address.Address))
		}
	} else {
		for _, text := range []string{value, decodeWords(value)} {
			for _, match := range afterAt.FindAllStringSubmatch(text, -1) {
				if match[1] == "" || match[2] != "" || strings.HasSuffix(match[1], ".") {
					return []string{noDomain}, false
				}
				domains = append(domains, match[1])
			}
		}
	}
	if len(domains) == 0 {
		return []string{noDomain}, true
	}
	for i, domain := range domains {
		if len(domain) > maxSpec {
			return []string{noDomain}, false
		}
		mapped, _ := anyDomain.ToASCII(strings.ToValidUTF8(domain, "?")) // even then it returns the labels that it could map
		domains[i] = strings.TrimRight(strings.ToLower(mapped), ".")
		// A reader may stop at the first character that no host name has, as in 'a@example.com'.
		if end := strings.IndexFunc(domains[i], func(r rune) bool { return !isLetterOrDigit(r) && !strings.ContainsRune(".-_", r) }); end > 0 {
			domains = append(domains, strings.TrimRight(domains[i][:end], "."))
		}
	}
	return domains, true
}

// senderFault says why a header's sender cannot be told, or returns "".
func senderFault(h Header) string {
	if !namesSender(h.Name) {
		return ""
	}
	if _, isClear := claimedDomains(h.Value); !isClear {
		return `cannot be read: write it as "Name" <name@example.com>`
	}
	return ""
}
