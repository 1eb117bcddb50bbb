package intake

import (
	"context"
	"errors"
	"fmt"

	"mailq/internal/apps"
	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// Resend is Send for a new email with the content of an earlier one, for its recipients or else for to. Whoever asks,
// it is the earlier email's app that sends, under that app's rules.
func (in *Intake) Resend(ctx context.Context, caller apps.Caller, earlier outbox.Record, to mail.Addresses, once *queue.Once) (queue.ID, error) {
	message, err := in.admitAgain(ctx, caller, earlier, to)
	if err != nil {
		return onlyID(in.Refuse(ctx, once, err))
	}
	return in.Enqueue(ctx, message, once)
}

func (in *Intake) admitAgain(ctx context.Context, caller apps.Caller, earlier outbox.Record, to mail.Addresses) (*Admitted, error) {
	app, err := in.apps.ActFor(ctx, caller, earlier.Owner) // a deleted app has no rules left to send under
	if err != nil {
		return nil, err
	}
	message, err := outbox.New(in.queue, in.composer).Message(ctx, earlier)
	if errors.Is(err, outbox.ErrRemoved) || errors.Is(err, mail.ErrUnreadable) {
		return nil, fmt.Errorf("%w to send it again: %w", queue.ErrTooLate, err)
	} else if err != nil {
		return nil, err
	}
	if message, err = message.Again(to, in.queue.Now()); err != nil {
		return nil, err
	}
	admitted, err := in.permit(app, message)
	if err != nil {
		return nil, err
	}
	admitted.Test = admitted.Test || earlier.Test // a test must not reach real people because its app has gone live
	return admitted, nil
}
