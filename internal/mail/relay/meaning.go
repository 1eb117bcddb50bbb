package relay

import (
	"regexp"
	"slices"
	"strings"

	"mailq/internal/breaker"
)

// A meaning is what a reply hints at. Only what is plainly the mail's own is acted on without evidence.
type meaning struct {
	blame   breaker.Blame
	trouble Trouble
	cause   string
}

var (
	unreachable       = meaning{breaker.Outlet, Other, "The relay cannot be reached"}
	outOfService      = meaning{breaker.Outlet, Other, "The relay is not taking mail"}
	hungUp            = meaning{breaker.Outlet, Other, "The relay drops the connection"}
	noTLS             = meaning{breaker.Outlet, Other, "No secure connection to the relay"}
	wantsTLS          = meaning{breaker.Outlet, Other, "The relay takes mail only over TLS"}
	badHello          = meaning{breaker.Outlet, Other, "The relay does not accept the name that we greet it with"}
	notAllowed        = meaning{breaker.Outlet, Credentials, "The relay does not accept our credentials"}
	noRelaying        = meaning{breaker.Outlet, Credentials, "The relay does not let us send there"}
	overQuota         = meaning{breaker.Limit, Quota, "The account's sending quota is used up"}
	throttled         = meaning{breaker.Limit, Throttled, "The relay wants mail more slowly"}
	crowded           = meaning{breaker.Limit, TooManyConnections, "The relay wants fewer connections"}
	unconfirmed       = meaning{breaker.Lost, Other, "The connection was lost before the relay confirmed it, so it may have arrived"}
	stale             = meaning{breaker.Nobody, StaleConnection, "The relay wants a new connection"}
	cutShort          = meaning{breaker.Nobody, Other, "The relay hung up on another recipient"}
	tooManyRecipients = meaning{breaker.Nobody, TooManyRecipients, "The relay takes no more recipients"}
	unverifiedSender  = meaning{breaker.Own, Other, senderRefused.cause}
	tooBig            = meaning{breaker.Own, Other, "The message is too big for the relay"}
	noSuchUser        = meaning{breaker.Own, Other, mailboxCauses[".1.1"]}
	mailboxFull       = meaning{breaker.Own, Other, mailboxCauses[".2.2"]}
	greylisted        = meaning{breaker.Own, Other, "The relay put the recipient off"}
	senderRefused     = meaning{breaker.Unclear, Other, "The relay does not accept this sender"}
	spam              = meaning{breaker.Unclear, Other, "The message was refused as spam"}
)

// telltales decide where codes cannot: the same 550 5.7.1 can mean a quota, a password or spam. No such table knows
// every relay, and a reply that it lacks is judged by evidence, so there is little to gain by adding to it.
var telltales = []struct {
	meaning
	phrases []string
}{
	{crowded, []string{"concurrent connections", "too many connections", "too many concurrent", "thread limit"}},
	{overQuota, []string{"message quota", "sending quota", "sending limit", "relay limit", "daily limit", "quotaexceededexception",
		"credits exceeded", "not allowed to send: recipient limit"}},
	{throttled, []string{"throttl", "rate limit", "sending rate", "submission rate", "too much mail"}},
	{noRelaying, []string{"relay access denied", "relaying denied", "relay denied", "relay not permitted", "unable to relay"}},
	{notAllowed, []string{"authentication required", "unauthenticated senders", "invalid credentials", "not authorized to perform",
		"bad outbound sender", "sending paused", "sending suspended", "traffic not accepted", "client host rejected", "blocked using"}},
	{badHello, []string{"helo command rejected"}},
	{wantsTLS, []string{"must issue a starttls", "starttls is required"}},
	{hungUp, []string{"timeout waiting"}},
	{tooManyRecipients, []string{"too many recipients"}},
	{unverifiedSender, []string{"not owned by", "sender verify failed", "address is not verified", "domain is not verified", "verified sender",
		"sendasdenied"}},
	{senderRefused, []string{"sender address rejected"}},
	{tooBig, []string{"message size", "too large", "too big"}},
	{noSuchUser, []string{"user unknown", "unknown user", "no such user", "user not found", "unknown recipient", "no such recipient",
		"recipient not found", "invalid recipient", "no such mailbox", "mailbox not found", "mailbox unavailable", "unrouteable address",
		"user does not exist", "mailbox does not exist", "address does not exist"}},
	{mailboxFull, []string{"mailbox full", "mailbox is full"}},
	{greylisted, []string{"greylist", "graylist"}},
	{spam, []string{"spam"}},
}

// mailboxCauses explain a refused recipient, by its enhanced code without the class.
var mailboxCauses = map[string]string{
	".1.1":  "The address does not exist",
	".1.2":  "The address's domain takes no mail",
	".1.3":  "The address is malformed",
	".1.6":  "The mailbox has moved",
	".1.10": "The address's domain takes no mail",
	".2.1":  "The mailbox is not taking mail",
	".2.2":  "The mailbox is full",
	".6.7":  "The relay cannot send to international addresses",
}

// meaning goes by stage and codes first, and by the relay's words only where those leave doubt.
func (f *Failure) meaning(envelope []string) meaning {
	if f.Code == 0 {
		return f.Stage.silence()
	}
	told := telltale(f.Text, envelope)
	if f.Stage == Rcpt {
		return f.ofRecipient(told)
	}
	switch detail := strings.TrimLeft(f.Enhanced, "45"); {
	case f.relaysTrouble(told) != meaning{}:
		return f.relaysTrouble(told)
	case f.Stage == StartTLS:
		return noTLS
	case f.Stage == Auth && f.Permanent():
		return notAllowed
	case f.Stage.opensSession():
		return outOfService
	case detail == ".3.4", detail == ".2.3", told == tooBig:
		return tooBig
	case told == unverifiedSender, f.Stage == Mail && detail == ".6.7":
		return unverifiedSender
	case told == spam:
		return spam
	case f.Stage == Mail:
		return senderRefused
	case f.Permanent():
		return meaning{breaker.Unclear, Other, "The relay refused the message"}
	default:
		return meaning{breaker.Unclear, Other, "The relay put the message off"}
	}
}

// relaysTrouble is the zero meaning unless the reply sounds like the relay's own trouble, or the account's.
func (f *Failure) relaysTrouble(told meaning) meaning {
	switch {
	case f.Enhanced == "5.4.5":
		return overQuota
	case told.blame == breaker.Outlet, told.blame == breaker.Limit:
		return told
	case slices.Contains([]int{530, 534, 535, 538}, f.Code):
		return notAllowed
	case f.Stage == Mail && f.Enhanced == "4.4.2":
		return hungUp
	case f.Code == 421, f.Code == 503, f.Enhanced == "4.3.5", f.Stage == Mail && (f.Enhanced == "4.3.1" || f.Enhanced == "4.3.2"):
		return outOfService
	default:
		return meaning{}
	}
}

func (f *Failure) ofRecipient(told meaning) meaning {
	switch detail := strings.TrimLeft(f.Enhanced, "45"); {
	case mailboxCauses[detail] != "" && (f.Enhanced != "4.2.1" || told != overQuota): // Gmail's relay borrows that code
		return meaning{breaker.Own, Other, mailboxCauses[detail]}
	case detail == ".5.3":
		return tooManyRecipients
	case f.relaysTrouble(told) != meaning{}:
		return f.relaysTrouble(told).unclear()
	case told == tooManyRecipients, f.Code == 452 && detail == "" && told == meaning{}:
		return tooManyRecipients
	case detail == ".3.4":
		return tooBig
	case f.Enhanced == "4.2.0":
		return greylisted
	case told != spam && told != meaning{}:
		return told
	case f.Permanent():
		return meaning{breaker.Unclear, Other, "The relay refused the recipient"}
	default:
		return greylisted.unclear()
	}
}

// unclear takes the blame out of a meaning. It is for replies to RCPT, where relays use the same words for one address
// as for the whole account.
func (m meaning) unclear() meaning {
	if m.trouble == TooManyConnections || m.trouble == TooManyRecipients {
		m.trouble = Throttled
	}
	return meaning{breaker.Unclear, m.trouble, m.cause}
}

// silence is what it means to get no reply at a stage.
func (s Stage) silence() meaning {
	switch s {
	case Connect, Greeting:
		return unreachable
	case StartTLS:
		return noTLS
	case Rcpt:
		return hungUp.unclear()
	case Dot:
		return unconfirmed
	default:
		return hungUp
	}
}

var quotedAddress = regexp.MustCompile(`<[^<>]*@[^<>]*>|(?:"(?:[^"\\]|\\.)*"|\S*)@\S*`)

// telltale returns the meaning of the first known phrase in a reply. Relays quote addresses, whole or in part, and one
// such as spam@example.org must not count. So it skips whatever looks like an address, and any phrase that the envelope
// holds.
func telltale(text string, envelope []string) meaning {
	text = quotedAddress.ReplaceAllString(strings.ToLower(text), "@")
	ours := strings.ToLower(strings.Join(envelope, "\n"))
	for _, row := range telltales {
		if slices.ContainsFunc(row.phrases, func(phrase string) bool {
			return strings.Contains(text, phrase) && !strings.Contains(ours, phrase)
		}) {
			return row.meaning
		}
	}
	return meaning{}
}

func (f *Failure) means(m meaning) bool { return f.Cause == m.cause }

// as gives a failure another meaning, in the light of more than its own reply.
func (f *Failure) as(m meaning) *Failure {
	f.Blame, f.Trouble, f.Cause = m.blame, m.trouble, m.cause
	if f.Stage.opensSession() {
		f.Blame = breaker.Down
	}
	return f
}
