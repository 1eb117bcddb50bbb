package relay

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Verdict is what a provider has made of a bounce.
type Verdict int

const (
	NoVerdict Verdict = iota
	Hard              // the address is bad for good
	Soft              // it is not the address's fault, or may pass
	Withheld          // the provider did not try, since the address is on a list of its own
)

// A Bounce is a failure that was reported after the relay had taken the message.
type Bounce struct {
	Status  string // RFC 3463, such as 5.1.1, if the report has one apart from the reply
	Reply   string // the far server's words
	Verdict Verdict
}

const (
	blocked         = "The recipient's server blocks our mail"
	senderBounced   = "The recipient's server does not accept this sender"
	tooBigToDeliver = "The message is too big for the recipient's server"
	undelivered     = "The recipient's server could not be reached, or put it off for too long"
	refusedLater    = "The recipient's server refused the message"
	onProvidersList = "The provider no longer sends to this address"
)

var (
	statusInText = regexp.MustCompile(`(?:^|[^\w.])([45]\.\d{1,3}\.\d{1,3})(?:\.?$|\.?[^\w.])`)
	codeInText   = regexp.MustCompile(`(?:^|[\s;:'"(])([45])[0-7]\d(?:[ :-]|$)`)
	// Hosts and links have all sorts of words in their names, and each line of a reply repeats its codes.
	notWords = regexp.MustCompile(`https?:\S+|[\w-]+(?:\.[\w-]+)+|\b[45]\d\d\b-?`)

	saysFull      = regexp.MustCompile(`(mail|in)box (is |for user is )?full|over ?quota|quota exceeded|exceeded \w* ?(storage|quota)|out of storage|insufficient storage`)
	saysSender    = regexp.MustCompile(`\bsender|\bmail ?from\b|\bfrom:? (address|domain|header)|return.path`)
	saysBlocked   = regexp.MustCompile(`\bblock|(black|block|deny) ?list|\b(dnsbl|rbl|spf|dkim|dmarc|ptr|banned|policy|reputation|virus)\b|reverse dns|too many|rate limit|relay(ing)? (access )?(denied|not)`)
	saysNoDomain  = regexp.MustCompile(`nxdomain|domain name not found|\bhost unknown|\bnull ?mx\b`)
	saysFiltered  = regexp.MustCompile(`after end of data.*(user unknown|unknown user)|(user unknown|unknown user).*in reply to (end of )?data`)
	blocklistLink = regexp.MustCompile(`https?:\S*(spamhaus|spamcop|dnsbl|sorbs|barracudacentral)`)
	saysNoUser    = regexp.MustCompile(`(account|user|recipient|mailbox|address)( that you tried to reach)? (does not|doesn't) exist|` +
		`user doesn't have a|no mailbox here|unknown or illegal (user|alias)|(recipient|mailbox) unknown|unknown mailbox|invalid mailbox`)
)

// Explain gives the cause in plain words, and whether it is that the address does not exist. That answer stops
// further mail, so it is given only if nothing in the report points elsewhere, whatever the provider's verdict.
func (b Bounce) Explain(recipient string) (cause string, noSuchAddress bool) {
	words := strings.ReplaceAll(strings.ToLower(b.Reply), "<", " <") // or MAIL FROM:<…> would lose its FROM
	words = quotedAddress.ReplaceAllString(words, "@")
	isListed := blocklistLink.MatchString(words)
	user, _, _ := strings.Cut(strings.ToLower(recipient), "@")
	words = strings.ReplaceAll(words, `"`+user+`"`, "@")
	class, detail := b.status(words)
	words = strings.Join(strings.Fields(notWords.ReplaceAllString(words, " ")), " ")
	told := telltale(words, []string{recipient})
	final := class != "4" && b.Verdict != Soft
	switch {
	case b.Verdict == Withheld:
		return onProvidersList, false
	case detail == ".2.2", saysFull.MatchString(words):
		return mailboxFull.cause, false
	case detail == ".3.4", detail == ".2.3", told == tooBig:
		return tooBigToDeliver, false
	case strings.Contains(words, "spam"):
		return spam.cause, false
	case detail == ".1.7", detail == ".1.8", saysSender.MatchString(words):
		return senderBounced, false
	case strings.HasPrefix(detail, ".7."), isListed, saysBlocked.MatchString(words):
		return blocked, false
	case saysNoDomain.MatchString(words), detail == ".4.310", detail == ".4.4" && strings.Contains(words, "invalid domain"):
		return mailboxCauses[".1.2"], final || b.Verdict != Soft && strings.Contains(words, "nxdomain") // Gmail files that under 4.0.0
	case detail == ".1.10" && told == noSuchUser, detail == ".4.1" && strings.Contains(words, "recipient address rejected: access denied"):
		return noSuchUser.cause, final // as Microsoft 365 puts it
	case mailboxCauses[detail] != "":
		return mailboxCauses[detail], final && strings.HasPrefix(detail, ".1.")
	case class == "4", strings.HasPrefix(detail, ".4."):
		return undelivered, false
	case told == noSuchUser && saysFiltered.MatchString(words): // which is how Japan's carriers refuse a sender
		return refusedLater, false
	case isVague(detail) && (told == noSuchUser || saysNoUser.MatchString(words) || b.Verdict == Hard):
		return noSuchUser.cause, final
	default:
		return refusedLater, false
	}
}

// status prefers the far server's own code to those that are wrapped around it on the way back.
func (b Bounce) status(words string) (class, detail string) {
	var codes []string
	for _, match := range statusInText.FindAllStringSubmatch(words+" ; "+b.Status, -1) {
		codes = append(codes, match[1])
	}
	if i := slices.IndexFunc(codes, func(code string) bool { return !isVague(code[1:]) }); i >= 0 {
		return codes[i][:1], codes[i][1:]
	}
	if match := codeInText.FindStringSubmatch(words); match != nil {
		class = match[1]
	}
	if len(codes) > 0 {
		class = cmp.Or(class, codes[0][:1])
	}
	return class, ""
}

// isVague is true of the codes that servers give for anything at all.
func isVague(detail string) bool {
	return slices.Contains([]string{"", ".0.0", ".1.0", ".1.351", ".2.0", ".3.0", ".5.0"}, detail)
}
