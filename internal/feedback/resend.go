package feedback

import (
	"cmp"
	"strings"
	"time"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

var resend = provider{
	read: readResend, repliesWithID: true,
	console: "In Webhooks, add this URL, with the events email.delivered, email.bounced, email.complained, email.suppressed and email.failed.",
}

type resendFailure struct {
	Type, SubType, Message, Reason string
	DiagnosticCode                 []string
}

type resendEvent struct {
	Type      string
	CreatedAt scalar `json:"created_at"`
	Data      struct {
		EmailID string   `json:"email_id"`
		To      []string // those that the event is about
		Headers headerList

		Bounce, Suppressed, Failed resendFailure
	}
}

func readResend(object []byte, found func(event)) {
	n := decode[resendEvent](object)
	bounce := n.Data.Bounce
	e := event{
		stamp: n.Data.Headers.stamp(), relayID: n.Data.EmailID, at: n.CreatedAt.time(time.Second),
		remark: cmp.Or(bounce.Message, n.Data.Suppressed.Message, n.Data.Failed.Reason),
	}
	switch n.Type {
	case "email.delivered":
		e = e.as(queue.Delivered)
	case "email.complained":
		e = e.as(queue.Complained)
	case "email.bounced":
		e.Reply = strings.TrimSpace(strings.Join(bounce.DiagnosticCode, " "))
		e = e.bouncedAtSES(cmp.Or(bounce.Type, "Permanent"), bounce.SubType)
	case "email.suppressed":
		e = e.bounced(relay.Withheld)
	case "email.failed":
		e = e.bounced(relay.Soft)
	}
	for _, e.recipient = range n.Data.To {
		found(e)
	}
}
