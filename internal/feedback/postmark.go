package feedback

import (
	"cmp"
	"time"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

var postmark = provider{
	read: readPostmark, metadata: postmarkMetadata,
	console: "In the message stream's Webhooks, add this URL, with the events Delivery, Bounce and Spam Complaint.",
}

func postmarkMetadata(m *mail.Message, stamp string) (mail.Header, bool) {
	const prefix, mostFields = "X-PM-Metadata-", 10 // with more, Postmark refuses the message
	return mail.Header{Name: prefix + stampKey, Value: stamp}, len(m.HeadersWith(prefix)) < mostFields
}

type postmarkEvent struct {
	RecordType, Type, Recipient, Email, Details, Description string
	ID, DeliveredAt, BouncedAt                               scalar
	Metadata                                                 struct{ Mailq string }
}

func readPostmark(object []byte, found func(event)) {
	n := decode[postmarkEvent](object)
	e := event{
		stamp: n.Metadata.Mailq, recipient: cmp.Or(n.Recipient, n.Email), id: string(n.ID),
		at: cmp.Or(n.DeliveredAt, n.BouncedAt).time(time.Second), remark: n.Description,
	}
	e.Reply = n.Details
	switch cmp.Or(n.Type, n.RecordType) { // Transient is a delay, and most other types are no failure
	case "Delivery":
		found(e.as(queue.Delivered))
	case "SpamComplaint":
		found(e.as(queue.Complained))
	case "HardBounce", "BadEmailAddress":
		found(e.bounced(relay.Hard))
	case "SoftBounce", "DnsError", "Blocked", "DMARCPolicy", "SpamNotification", "VirusNotification", "SMTPApiError":
		found(e.bounced(relay.Soft))
	case "ManuallyDeactivated":
		found(e.bounced(relay.Withheld))
	}
}
