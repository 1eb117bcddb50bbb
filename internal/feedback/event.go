package feedback

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
	"unicode"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

const (
	maxReply   = 1000
	maxRelayID = 256
)

// An event is what a report says of one recipient, before any of it is checked.
type event struct {
	kind      queue.Status // empty for what mailq does not follow
	stamp     string
	relayID   string
	recipient string    // empty in a complaint that hides it
	id        string    // the same in a repeat
	at        time.Time // zero if the report has none
	relay.Bounce
	remark  string // the provider's own words, shown if there is no reply
	mailed  bool   // it came by mail, which anyone can send
	guessed bool   // the recipient is one of several who may have complained
}

// bounced returns the event as a bounce.
func (e event) bounced(verdict relay.Verdict) event {
	e.kind, e.Verdict = queue.Bounced, verdict
	return e
}

func (e event) as(kind queue.Status) event {
	e.kind = kind
	return e
}

// key is the same for an event and its repeats. It includes the time, since some providers give no id, and Mailgun's is
// unique only within a day. A mail's time is left out, since it is when the mail arrived.
func (e event) key() int64 {
	if e.mailed {
		e.at = time.Time{}
	}
	sum := sha256.Sum256(fmt.Append(nil, e.at.UnixMilli(), " ", e.id))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func envelopeForm(recipient string) (string, bool) {
	if address, err := mail.ParseAddress(recipient); err == nil {
		return address.Spec, true
	}
	if spec, ok := mail.ParsePath(strings.Trim(recipient, "<> ")); ok {
		return spec, true
	}
	return "", false
}

func oneLine(text string) string {
	text = mail.HideUnsubscribeLinks(text[:min(len(text), 4*maxReply)])
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxReply)], "")
}

// isComplaint takes a feedback type of RFC 5965. Some report a failed signature, or that the mail was no spam.
func isComplaint(feedbackType string) bool {
	return !strings.EqualFold(feedbackType, "not-spam") && !strings.EqualFold(feedbackType, "auth-failure")
}
