package feedback

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// statusFields are those of a delivery status (RFC 3464) or of a complaint (RFC 5965).
type statusFields struct {
	recipients   []map[string]string // by the field's name, in lower case
	feedbackType string
	complainants []string
}

var statusField = regexp.MustCompile(`(?im)^(original-recipient|final-recipient|action|status|diagnostic-code|feedback-type|original-rcpt-to) *:(.*(?:\n(?:[ \t]+\S|[45]\d\d[ -]).*)*)`)

// readStatusFields looks through all of a notice, and not its status part alone: servers mislabel that part, and
// gateways flatten it. They also leave out the blank line between recipients, so a repeated field begins the next too.
func readStatusFields(notice string) (fields statusFields) {
	for paragraph := range strings.SplitSeq(notice, "\n\n") {
		var current map[string]string
		for _, match := range statusField.FindAllStringSubmatch(paragraph, 5*maxFailures) {
			switch name, value := strings.ToLower(match[1]), strings.TrimSpace(match[2]); {
			case name == "feedback-type":
				fields.feedbackType = value
			case name == "original-rcpt-to":
				fields.complainants = append(fields.complainants, value)
			case current == nil || current[name] != "":
				fields.add(current)
				current = map[string]string{name: value}
			default:
				current[name] = value
			}
		}
		fields.add(current)
	}
	return fields
}

func (f *statusFields) add(recipient map[string]string) {
	if recipient["action"] != "" && recipient["final-recipient"]+recipient["original-recipient"] != "" && len(f.recipients) < maxFailures {
		f.recipients = append(f.recipients, recipient)
	}
}

// failures lists the recipients whose action is a failure. What the fields lack is taken from the notice's prose.
func (f statusFields) failures(plain plainNotice) (failures []failure) {
	for _, r := range f.recipients {
		if action := strings.ToLower(r["action"]); !strings.HasPrefix(action, "fail") && !strings.HasPrefix(action, "expired") {
			continue
		}
		// After a forward, the original recipient is the one that we sent to.
		recipient := cmp.Or(typedAddress(r["original-recipient"]), typedAddress(r["final-recipient"]))
		recipient = plain.origin(recipient)
		failures = append(failures, failure{recipient, r["status"], cmp.Or(afterType(r["diagnostic-code"]), plain.reply(recipient))})
	}
	return failures
}

var (
	valueType   = regexp.MustCompile(`^[\w-]+ *;\s*`)
	escapedRune = regexp.MustCompile(`\\x\{[0-9A-Fa-f]{2,6}\}`) // RFC 6533, 3
)

// afterType drops the "rfc822;" or "smtp;" that a value begins with.
func afterType(value string) string { return value[len(valueType.FindString(value)):] }

// typedAddress is empty unless the value holds an address.
func typedAddress(value string) string {
	address := escapedRune.ReplaceAllStringFunc(afterType(value), func(escape string) string {
		code, _ := strconv.ParseInt(escape[3:len(escape)-1], 16, 32)
		return string(rune(code))
	})
	if strings.HasPrefix(address, "|") || strings.HasPrefix(address, "/") { // a program or a file that it was passed to
		return ""
	}
	address, _ = envelopeForm(address)
	return address
}
