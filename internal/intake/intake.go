// Package intake is the one way into the queue for mail: a caller and emails go in, and a receipt comes out.
package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// An Intake is safe for concurrent use. A fault in what a caller sent is an *input.Error.
type Intake struct {
	queue    *queue.EmailQueue
	composer *mail.Composer
	apps     *apps.Directory
}

// New returns an Intake for a queue.
func New(q *queue.EmailQueue, composer *mail.Composer, directory *apps.Directory) *Intake {
	return &Intake{q, composer, directory}
}

// Send returns once an email is on disk. A repeat of a request with once gets the first one's id.
func (in *Intake) Send(ctx context.Context, caller apps.Caller, email *mail.Email, once *queue.Once) (queue.ID, error) {
	message, err := in.Admit(caller, email)
	if err != nil {
		return onlyID(in.Refuse(ctx, once, err))
	}
	return in.Enqueue(ctx, message, once)
}

// Enqueue is the second half of Send, for a message that Admit has returned.
func (in *Intake) Enqueue(ctx context.Context, message *Admitted, once *queue.Once) (queue.ID, error) {
	return onlyID(in.queue.Enqueue(ctx, queue.Request{Drafts: []queue.Draft{message.Draft()}, Once: once}))
}

// SendRaw is Send for a message that came over SMTP. via goes into its Received header. It keeps no reference to raw.
func (in *Intake) SendRaw(ctx context.Context, caller apps.Caller, via, sender string, recipients []string, raw []byte) (queue.ID, error) {
	accepted, err := in.composer.AcceptRaw(sender, recipients, raw, in.queue.Now())
	if err != nil {
		return 0, err
	}
	accepted.AddReceived(via, in.queue.Now())
	var once *queue.Once
	if key, fingerprint := accepted.Idempotency(); key != "" {
		once = queue.NewOnce(caller.App(), key, fingerprint)
	}
	message, err := in.permit(caller, accepted)
	if err != nil {
		return onlyID(in.Refuse(ctx, once, err))
	}
	return in.Enqueue(ctx, message, once)
}

func onlyID(receipt queue.Receipt, err error) (queue.ID, error) {
	if err != nil {
		return 0, err
	}
	return receipt.IDs[0], nil
}

// Refuse returns refusal, unless the request has been answered before: it may have been valid then, with a
// template that has changed since.
func (in *Intake) Refuse(ctx context.Context, once *queue.Once, refusal error) (queue.Receipt, error) {
	if once != nil {
		if receipt, err := in.queue.Receipt(ctx, once); !errors.Is(err, queue.ErrNotFound) {
			return receipt, err
		}
	}
	return queue.Receipt{}, refusal
}

// Admitted is a valid message that its caller may send.
type Admitted struct {
	*mail.Message
	// Test has it reach only those whom its app allows.
	Test bool
	app  apps.App
}

// Admit makes every check that Send does, and stores nothing. It is for previews, and for a bulk job, which commits
// its drafts together with its own progress.
func (in *Intake) Admit(caller apps.Caller, email *mail.Email) (*Admitted, error) {
	email.BelongTo(caller.App())
	accepted, err := in.composer.Accept(email, in.queue.Now())
	if err != nil {
		return nil, err
	}
	return in.permit(caller, accepted)
}

// permit holds the rules on who may send what, by whichever way it came.
func (in *Intake) permit(caller apps.Caller, m *mail.Message) (*Admitted, error) {
	now := in.apps.Current()
	app, _ := now.App(caller.App())
	admitted := &Admitted{m, app.Testing, app}
	switch {
	case !caller.May(apps.Send | apps.Compose):
		return nil, apps.ErrForbidden
	case app.Testing && !slices.ContainsFunc(m.Recipients, app.Allows): // it needs no relay
	case !in.queue.Serves(admitted.domain()):
		return nil, input.Invalidf("from: no relay serves the domain %q", admitted.domain())
	}
	if now.Restricts(caller.App()) {
		for _, domain := range m.SenderDomains() {
			if err := now.MaySendFrom(caller.App(), domain); err != nil {
				return nil, err
			}
		}
	}
	return admitted, nil
}

func (a *Admitted) domain() string { return cmp.Or(mail.Domain(a.Sender), a.FromDomain()) }

// Draft is the message as the queue takes it.
func (a *Admitted) Draft() queue.Draft {
	draft := queue.Draft{
		Lane: queue.Mail, Owner: a.app.Name, Domain: a.domain(), Priority: int(a.Priority), ScheduledAt: a.ScheduledAt,
		Subject: a.Subject, Recipients: a.Recipients, Payload: a.Marshal(),
	}
	for hash, data := range a.Shared {
		content := store.NewContent(hash, data)
		content.Cached = a.IsTemplate(hash)
		draft.Shared = append(draft.Shared, content)
	}
	if a.ExpiresIn > 0 {
		draft.ExpiresIn = max(a.ExpiresIn, time.Microsecond) // the store would round less down to no expiry
	}
	draft.Summary, _ = json.Marshal(&a.Summary) // plain data, so it cannot fail
	if a.Test {
		return queue.InTestMode(draft, a.app.Allows)
	}
	return draft
}
