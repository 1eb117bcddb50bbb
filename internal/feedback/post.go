package feedback

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"mailq/internal/input"
	"mailq/internal/mail"
)

const (
	maxEvents = 16 << 20 // bytes in one post; SendGrid's batches, the largest, have under 1 MB
	maxEvent  = 1 << 20  // SNS allows 256 KB
)

// Receive takes what was posted for a relay: its provider's events, or one mail. It returns nil once all of it that
// is ours is on disk. It keeps no part of body.
func (s *Service) Receive(ctx context.Context, relayName, contentType string, body []byte) (err error) {
	from := s.source(relayName)
	if from == nil {
		return ErrNotSetUp
	}
	b := &batch{Service: s, relay: relayName}
	body, contentType = bytes.TrimLeft(body, "\uFEFF \t\r\n"), strings.ToLower(contentType)
	// SNS calls its JSON text/plain, and curl calls a file a form.
	if isJSON := bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("[")); isJSON || strings.Contains(contentType, "json") {
		err = b.addEvents(ctx, from, body)
	} else if message, isMail := mail.ReadReceived(body[:min(len(body), maxReport)]); isMail {
		readReport(message, time.Time{}, b.add)
	} else {
		err = input.Invalidf("the body is neither a provider's events in JSON, nor a mail with its headers")
	}
	if err == nil {
		err = b.record(ctx)
	}
	if err == nil {
		from.heardAtThrottle.Do(func() { s.recordHeardAt(relayName) })
	}
	return err
}

func (b *batch) addEvents(ctx context.Context, from *source, body []byte) error {
	read := providers[from.Provider].read
	switch {
	case read == nil:
		return input.Invalidf("mailq does not know whose events these are: set %s_PROVIDER to ses, postmark, sendgrid, mailgun, brevo or resend", from.Settings)
	case len(body) > maxEvents:
		return input.OverLimit("a post of events", maxEvents)
	case !json.Valid(body):
		return input.Invalidf("the body is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if body[0] == '[' {
		_, _ = decoder.Token()
	} else if from.Provider == "ses" {
		if envelope := decode[snsEnvelope](body); envelope.Type == "SubscriptionConfirmation" {
			return b.confirmSubscription(ctx, envelope)
		}
	}
	for object := (json.RawMessage{}); decoder.More() && decoder.Decode(&object) == nil; {
		if len(object) > maxEvent {
			return input.OverLimit("an event", maxEvent)
		}
		read(object, b.add)
	}
	return nil
}
