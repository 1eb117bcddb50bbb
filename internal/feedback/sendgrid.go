package feedback

import (
	"cmp"
	"strings"
	"time"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

var sendgrid = provider{
	read: readSendGrid, metadata: jsonMetadata("X-SMTPAPI", "unique_args"), repliesWithID: true,
	console: "In Settings, Mail Settings, Event Webhooks, add this URL, with the events Delivered, Bounced, Dropped and Spam Reports.",
}

func readSendGrid(object []byte, found func(event)) {
	// A caller's own arguments stand among the fields, and a struct would take their Email for email.
	n := decode[map[string]scalar](object)
	e := event{stamp: string(n[stampKey]), recipient: string(n["email"]), id: string(n["sg_event_id"]), at: n["timestamp"].time(time.Second)}
	e.relayID, _, _ = strings.Cut(string(n["sg_message_id"]), ".")
	e.Status, e.Reply = string(n["status"]), string(cmp.Or(n["response"], n["reason"]))
	switch kind := n["event"]; {
	case kind == "delivered":
		found(e.as(queue.Delivered))
	case kind == "spamreport":
		found(e.as(queue.Complained))
	case kind == "bounce" && cmp.Or(n["type"], "bounce") == "bounce", kind == "dropped" && e.Reply == "Invalid":
		found(e.bounced(relay.Hard))
	case kind == "dropped" && strings.HasSuffix(e.Reply, " Address"): // Bounced, Unsubscribed or Spam Reporting
		found(e.bounced(relay.Withheld))
	case kind == "bounce", kind == "dropped":
		found(e.bounced(relay.Soft))
	}
}
