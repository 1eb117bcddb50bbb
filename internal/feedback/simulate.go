package feedback

import (
	"context"
	"crypto/rand"
	"strings"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

// Simulate reports on a mail that the test inbox has taken, for recipients that start with bounce, complain or delivered.
func (s *Service) Simulate(ctx context.Context, to []string, raw []byte) {
	message, _ := mail.ReadReceived(raw[:min(len(raw), maxReport)])
	e := event{id: rand.Text()}
	e.stamp, _ = message.Header(stampHeader)
	b := &batch{Service: s, relay: s.sources[0].Name}
	for _, e.recipient = range to {
		switch address := strings.ToLower(e.recipient); {
		case strings.HasPrefix(address, "bounce"):
			bounce := e.bounced(relay.Hard)
			bounce.Reply = `550 5.1.1 User unknown: the test inbox bounces addresses that start with "bounce"`
			b.add(bounce)
		case strings.HasPrefix(address, "complain"):
			b.add(e.as(queue.Complained))
		case strings.HasPrefix(address, "delivered"):
			b.add(e.as(queue.Delivered))
		}
	}
	if err := b.record(ctx); err != nil && ctx.Err() == nil {
		s.log.Error("could not record the test inbox's feedback", "error", err)
	} else if len(b.events) > 0 {
		s.recordHeardAt(b.relay)
	}
}
