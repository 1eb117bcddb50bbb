package store

import "time"

// What can become of a recipient after the relay has taken the message.
const (
	Delivered  Status = "delivered"
	Bounced    Status = "bounced"
	Complained Status = "complained"
)

// Feedback is what a provider or a mail server has reported of one recipient of one message.
type Feedback struct {
	Kind Status // Delivered, Bounced or Complained
	// Message is the id from a stamp that has been verified. If it is zero, RelayID names the message instead.
	Message ID
	Relay   string // the one that it was reported for
	RelayID string // as in the relay's reply to the message
	// Recipient is in envelope form, in any letter case. It may be none of the message's. It is empty if the report
	// hides it, which is of use only for a message with one recipient.
	Recipient string
	At        time.Time // when it happened; never zero, and never in the future
	Reply     string    // the far server's words, on one line, if there are any
	Cause     string    // of a bounce, in plain words that are the same for all of a kind

	// NoSuchAddress marks the only kind of bounce that suppresses.
	NoSuchAddress bool
	// Mailed is set if it came by mail. Any recipient of the message could then have written it.
	Mailed bool
	// Guessed is set if the report names several recipients, and may be about only one of them.
	Guessed bool
	// Key is the same when the report comes again, and tells it from others on the same message and recipient.
	Key int64
}
