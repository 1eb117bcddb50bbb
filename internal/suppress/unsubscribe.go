package suppress

import (
	"context"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

// These are for the holder of an unsubscribe link, which is all the right that they need.

func leaving(s mail.Subscription) Filter {
	return Filter{App: &s.App, Address: s.Address, Origin: queue.OriginUnsubscribe, Topic: &s.Topic}
}

// HasLeft reports whether a subscription has been ended with its link.
func (l *List) HasLeft(ctx context.Context, s mail.Subscription) (bool, error) {
	count, err := l.store.CountSuppressions(ctx, leaving(s), 1)
	return count > 0, err
}

// Unsubscribe returns once the end of a subscription is on disk. It is safe to repeat.
func (l *List) Unsubscribe(ctx context.Context, s mail.Subscription) error {
	_, err := l.queue.Suppress(ctx, []Entry{{App: s.App, Address: s.Address, Origin: queue.OriginUnsubscribe, Topic: s.Topic, Source: queue.ID(s.Message)}})
	return err
}

// Resubscribe undoes Unsubscribe, and lifts nothing else.
func (l *List) Resubscribe(s mail.Subscription) error {
	_, err := l.store.Lift(leaving(s))
	return err
}
