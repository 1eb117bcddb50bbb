package feedback

import (
	"cmp"
	"time"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

var ses = provider{
	read: readSES, repliesWithID: true,
	console: "In SNS, make a standard topic with an HTTPS subscription to this URL; mailq confirms it. In SES, under the identity's " +
		"Notifications, choose that topic for bounces, complaints and deliveries, and include the original headers.",
}

type sesRecipient struct{ EmailAddress, Action, Status, DiagnosticCode string }

type sesEvent struct {
	NotificationType, EventType string // from an identity, or from a configuration set

	Mail struct {
		MessageID string
		Headers   headerList
	}
	Delivery struct {
		Timestamp    scalar
		Recipients   []string
		SMTPResponse string
	}
	Bounce struct {
		Timestamp                             scalar
		FeedbackID, BounceType, BounceSubType string
		BouncedRecipients                     []sesRecipient
	}
	Complaint struct {
		Timestamp                                           scalar
		FeedbackID, ComplaintFeedbackType, ComplaintSubType string
		ComplainedRecipients                                []sesRecipient
	}
}

func readSES(object []byte, found func(event)) {
	n := decode[sesEvent](unwrapSNS(object))
	e := event{stamp: n.Mail.Headers.stamp(), relayID: n.Mail.MessageID}
	switch cmp.Or(n.NotificationType, n.EventType) {
	case "Delivery":
		e.at, e.Reply = n.Delivery.Timestamp.time(time.Second), n.Delivery.SMTPResponse
		for _, e.recipient = range n.Delivery.Recipients {
			found(e.as(queue.Delivered))
		}
	case "Bounce":
		e.at, e.id = n.Bounce.Timestamp.time(time.Second), n.Bounce.FeedbackID
		for _, to := range n.Bounce.BouncedRecipients {
			e.recipient, e.Status, e.Reply = to.EmailAddress, to.Status, to.DiagnosticCode
			// SES takes an out-of-office reply for a transient bounce, of which it knows nothing more.
			isAutoReply := n.Bounce.BounceType == "Transient" && n.Bounce.BounceSubType == "General" && to == sesRecipient{EmailAddress: to.EmailAddress}
			if !isAutoReply && to.Action != "delayed" {
				found(e.bouncedAtSES(n.Bounce.BounceType, n.Bounce.BounceSubType))
			}
		}
	case "Complaint":
		e.at, e.id = n.Complaint.Timestamp.time(time.Second), n.Complaint.FeedbackID
		for _, to := range n.Complaint.ComplainedRecipients {
			if e.recipient = to.EmailAddress; n.Complaint.ComplaintSubType != "" { // it was not sent, for an earlier complaint
				found(e.bounced(relay.Withheld))
			} else if isComplaint(n.Complaint.ComplaintFeedbackType) {
				// Where the mailbox's provider hides who complained, SES names all of its users who got the mail.
				e.guessed = len(n.Complaint.ComplainedRecipients) > 1
				found(e.as(queue.Complained))
			}
		}
	}
}

var sesStatuses = map[string]string{"MailboxFull": "5.2.2", "MessageTooLarge": "5.3.4", "ContentRejected": "5.6.0", "AttachmentRejected": "5.6.0"}

// bouncedAtSES takes SES's words for a bounce, which are Resend's too.
func (e event) bouncedAtSES(bounceType, subType string) event {
	e.Status = cmp.Or(sesStatuses[subType], e.Status)
	switch {
	case subType == "OnAccountSuppressionList":
		return e.bounced(relay.Withheld)
	case subType == "Suppressed": // it has lately bounced for good, for someone
		e.remark, e.Reply = e.Reply, ""
		return e.bounced(relay.Hard)
	case bounceType == "Permanent":
		return e.bounced(relay.Hard)
	case bounceType == "Undetermined":
		return e.bounced(relay.NoVerdict)
	default:
		return e.bounced(relay.Soft)
	}
}
