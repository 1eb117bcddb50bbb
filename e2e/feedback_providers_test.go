package e2e

import (
	"encoding/json"
	"fmt"
	"net/mail"
	"strconv"
	"time"
)

// A report is what a stand-in for a provider knows when it writes an event.
type report struct {
	fate    string // delivered, hard, soft or complained
	to      string
	header  mail.Header // of the mail as the relay got it
	relayID string
	at      time.Time
}

func (r report) pick(delivered, hard, soft, complained string) string {
	return map[string]string{"delivered": delivered, "hard": hard, "soft": soft, "complained": complained}[r.fate]
}

func (r report) reply() string {
	return r.pick("250 2.0.0 Taken", "550 5.1.1 Nobody lives here", "552 5.2.2 No room left", "")
}

func (r report) jsonHeader(name string) (object fields) {
	_ = json.Unmarshal([]byte(r.header.Get(name)), &object)
	return object
}

// providerEvents write what each provider posts. They hand back only what that provider does of the mail's headers.
var providerEvents = map[string]func(report) string{
	"ses": func(r report) string { // without the original headers, as SES has it by default
		to := []fields{{"emailAddress": r.to, "diagnosticCode": "smtp; " + r.reply()}}
		message := fields{
			"notificationType": r.pick("Delivery", "Bounce", "Bounce", "Complaint"), "mail": fields{"messageId": r.relayID},
			r.pick("delivery", "bounce", "bounce", "complaint"): fields{
				"timestamp": r.at, "recipients": []string{r.to}, "smtpResponse": r.reply(), "bouncedRecipients": to, "complainedRecipients": to,
				"bounceType": r.pick("", "Permanent", "Transient", ""), "bounceSubType": r.pick("", "General", "MailboxFull", ""),
			},
		}
		return fields{"Type": "Notification", "Message": message.String()}.String()
	},
	"postmark": func(r report) string {
		event := fields{
			"RecordType": r.pick("Delivery", "Bounce", "Bounce", "SpamComplaint"), "Details": r.reply(), "MessageID": "its own",
			"Metadata": fields{"mailq": r.header.Get("X-PM-Metadata-mailq")},
		}
		if r.fate == "delivered" {
			event["Recipient"], event["DeliveredAt"] = r.to, r.at
		} else {
			event["Email"], event["BouncedAt"], event["Type"] = r.to, r.at, r.pick("", "HardBounce", "SoftBounce", "SpamComplaint")
		}
		return event.String()
	},
	"sendgrid": func(r report) string {
		event := fields{
			"event": r.pick("delivered", "bounce", "bounce", "spamreport"), "email": r.to, "timestamp": r.at.Unix(), "sg_event_id": r.fate + r.relayID,
			"type": r.pick("", "bounce", "blocked", ""), r.pick("response", "reason", "reason", "reason"): r.reply(),
		}
		arguments, _ := r.jsonHeader("X-SMTPAPI")["unique_args"].(map[string]any)
		event["mailq"] = arguments["mailq"]
		return "[" + event.String() + "]"
	},
	"mailgun": func(r report) string {
		code, _ := strconv.Atoi(fmt.Sprintf("%.3s", r.reply()))
		return fields{"event-data": fields{
			"event": r.pick("delivered", "failed", "failed", "complained"), "severity": "permanent", "reason": r.pick("", "bounce", "generic", ""),
			"recipient": r.to, "timestamp": float64(r.at.UnixMilli()) / 1000, "user-variables": r.jsonHeader("X-Mailgun-Variables"),
			"delivery-status": fields{"code": code, "message": r.reply()},
		}}.String()
	},
	"brevo": func(r report) string {
		return fields{
			"event": r.pick("delivered", "hard_bounce", "soft_bounce", "spam"), "email": r.to, "reason": r.reply(), "ts_epoch": r.at.UnixMilli(),
			"X-Mailin-custom": r.header.Get("X-Mailin-custom"),
		}.String()
	},
	"resend": func(r report) string {
		return fields{"type": "email." + r.pick("delivered", "bounced", "bounced", "complained"), "created_at": r.at, "data": fields{
			"email_id": "its own", "to": []string{r.to}, "headers": []fields{{"name": "X-Mailq-Stamp", "value": r.header.Get("X-Mailq-Stamp")}},
			"bounce": fields{"type": r.pick("", "Permanent", "Transient", ""), "diagnosticCode": []string{r.reply()}},
		}}.String()
	},
}
