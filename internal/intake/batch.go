package intake

import (
	"context"
	"fmt"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"

	"github.com/goccy/go-json"
)

// A Batch is emails that are queued together.
type Batch struct {
	// Emails are JSON. Each is decoded in its turn, so that it fails alone, and an oversized batch is not decoded whole.
	Emails [][]byte
	// Permissive queues the valid emails even if others are not. The receipt's Note then lists those, as JSON.
	Permissive bool
	Once       *queue.Once
}

type refusedEmail struct {
	Index   int    `json:"index"`
	Message string `json:"message"`
}

// SendBatch is Send for a Batch.
func (in *Intake) SendBatch(ctx context.Context, caller apps.Caller, batch Batch) (queue.Receipt, error) {
	request, err := in.admitBatch(caller, batch)
	if err != nil {
		return in.Refuse(ctx, batch.Once, err)
	}
	return in.queue.Enqueue(ctx, request)
}

func (in *Intake) admitBatch(caller apps.Caller, batch Batch) (request queue.Request, err error) {
	request.Once = batch.Once
	refused, size := []refusedEmail{}, 0
	for i, text := range batch.Emails {
		message, err := in.admitJSON(caller, text)
		switch {
		case err == nil:
			if size += message.Size(); size > mail.MaxSize {
				return request, input.TooLargef("the batch is over 30 MB once its attachments are decoded")
			}
			request.Drafts = append(request.Drafts, message.Draft())
		case batch.Permissive:
			refused = append(refused, refusedEmail{i, err.Error()})
		default:
			return request, fmt.Errorf("emails[%d]: %w", i, err)
		}
	}
	if batch.Permissive {
		request.Note, err = json.MarshalWithOption(refused, json.DisableHTMLEscape())
	}
	return request, err
}

func (in *Intake) admitJSON(caller apps.Caller, text []byte) (*Admitted, error) {
	email, err := mail.Decode(text)
	if err != nil {
		return nil, err
	}
	return in.Admit(caller, email)
}
