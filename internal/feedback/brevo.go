package feedback

import (
	"regexp"
	"strings"
	"time"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

const brevoHeader = "X-Mailin-custom"

var brevo = provider{
	read: readBrevo, metadata: brevoMetadata, repliesWithID: true,
	console: "In Transactional, Settings, Webhook, add this URL, with the events Delivered, Hard bounce, Soft bounce, Invalid email, Blocked, Error and Complaint.",
}

// brevoMetadata keeps a caller's JSON readable as JSON. Other text gets one more key:value, as in Brevo's examples.
func brevoMetadata(m *mail.Message, stamp string) (mail.Header, bool) {
	header, isJSON := jsonMetadata(brevoHeader, "")(m, stamp)
	if !isJSON {
		header.Value = strings.Join(append(valuesOf(m, brevoHeader), stampKey+":"+stamp), "|")
	}
	return header, true
}

var brevoStamp = regexp.MustCompile(`(?s)^.*\b` + stampKey + `\W{1,6}([0-9a-f]{32})`)

type brevoEvent struct {
	Event, Email, Reason string

	Time      scalar `json:"ts_epoch"` // its other times follow the account's zone
	MessageID string `json:"message-id"`
	Custom    string `json:"X-Mailin-custom"`
}

func readBrevo(object []byte, found func(event)) {
	n := decode[brevoEvent](object)
	e := event{relayID: unbracketed(n.MessageID), recipient: n.Email, id: n.Event, at: n.Time.time(time.Millisecond)}
	if match := brevoStamp.FindStringSubmatch(n.Custom); match != nil {
		e.stamp = match[1]
	}
	e.Reply = n.Reason
	switch n.Event {
	case "delivered":
		found(e.as(queue.Delivered))
	case "spam", "complaint":
		found(e.as(queue.Complained))
	case "hard_bounce", "invalid_email":
		found(e.bounced(relay.Hard))
	case "soft_bounce", "error":
		found(e.bounced(relay.Soft))
	case "blocked":
		found(e.bounced(relay.Withheld))
	}
}
