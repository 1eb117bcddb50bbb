package feedback

import (
	"cmp"
	"strings"
	"time"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

var mailgun = provider{
	read: readMailgun, metadata: jsonMetadata("X-Mailgun-Variables", ""),
	console: "In the domain's Webhooks, add this URL for Delivered messages, Permanent failure and Spam complaints.",
}

type mailgunEvent struct {
	Data struct {
		Event, Severity, Reason, Recipient string
		ID, Timestamp                      scalar

		Variables map[string]scalar                           `json:"user-variables"`
		Status    struct{ Code, Message, Description scalar } `json:"delivery-status"`
	} `json:"event-data"`
}

func readMailgun(object []byte, found func(event)) {
	n := decode[mailgunEvent](object).Data
	e := event{stamp: string(n.Variables[stampKey]), recipient: n.Recipient, id: string(n.ID), at: n.Timestamp.time(time.Second)}
	if e.Reply = string(cmp.Or(n.Status.Message, n.Status.Description)); !strings.HasPrefix(e.Reply, string(n.Status.Code)) {
		e.Reply = string(n.Status.Code) + " " + e.Reply
	}
	switch {
	case n.Event == "delivered":
		found(e.as(queue.Delivered))
	case n.Event == "complained":
		found(e.as(queue.Complained))
	case n.Event != "failed" || n.Severity == "temporary": // which it tries again
	case strings.HasPrefix(n.Reason, "suppress-"):
		found(e.bounced(relay.Withheld))
	case n.Reason == "bounce", n.Reason == "hardfail":
		found(e.bounced(relay.Hard))
	default:
		found(e.bounced(relay.NoVerdict))
	}
}
