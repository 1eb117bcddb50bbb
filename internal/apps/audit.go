package apps

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"mailq/internal/store"
)

// An AuditEntry says who did what. Its target is made of ids, names and counts, and never of what was searched for.
type AuditEntry = store.AuditEntry

// An Action is what an entry of the audit trail is about.
type Action string

// The actions that both the API and the pages record. Those on the Directory are recorded by its methods.
const (
	SignedIn           Action = "session.start"
	SignedOut          Action = "session.end"
	PausedQueue        Action = "queue.pause"
	ResumedQueue       Action = "queue.resume"
	FlushedQueue       Action = "queue.flush"
	Erased             Action = "address.erase"
	CanceledEmail      Action = "email.cancel"
	RescheduledEmail   Action = "email.reschedule"
	ResentEmail        Action = "email.resend"
	RetriedDeadLetters Action = "dead-letters.retry"
	DeletedDeadLetters Action = "dead-letters.delete"
	Exported           Action = "export"
	StartedBulk        Action = "bulk.start"
	CanceledBulk       Action = "bulk.cancel"
	PausedBulk         Action = "bulk.pause"
	ResumedBulk        Action = "bulk.resume"
	ClearedInbox       Action = "inbox.clear"

	AddedSuppressions    Action = "suppression.add"
	ImportedSuppressions Action = "suppression.import"
	LiftedSuppressions   Action = "suppression.lift"
)

// Audit records what a person did. An app's own calls are its ordinary work, which its mail's history shows.
// The deed is done, so a database that cannot take the entry leaves it to the log.
func (d *Directory) Audit(caller Caller, action Action, target string) {
	if !caller.May(SignIn) {
		return
	}
	if err := d.store.Audit(caller.Name(), string(action), target); err != nil {
		d.log.Error("not in the audit trail", "actor", caller.Name(), "action", action, "target", target, "error", err)
	}
}

// AuditTrail returns a page of entries, newest first, and whether there are more in the direction of the paging.
func (d *Directory) AuditTrail(ctx context.Context, after, before store.ID, limit int) ([]AuditEntry, bool, error) {
	return d.store.AuditTrail(ctx, after, before, limit)
}

// Of is the target for something that may belong to an app.
func Of(what, app string) string {
	if app == "" {
		return what
	}
	return what + " of " + app
}

// Messages is the target for an action on many.
func Messages(count int) string { return english.Plural(count, "message", "") }
