package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// withheld is the fate of a recipient whom test mode keeps the mail from.
const withheld queue.Status = "withheld"

// fateOrder has all that can become of a recipient, by how much it needs a person's attention.
var fateOrder = []queue.Status{
	queue.Failed, queue.Bounced, queue.Delayed, queue.Queued, queue.Scheduled, queue.Complained, queue.Suppressed, queue.Canceled,
	queue.Sent, queue.Delivered, withheld,
}

// A fate is what became of one recipient. The lists, the answer box and the export all tell it from here.
type fate struct {
	Address      string // empty for an alert or a webhook
	Status       queue.Status
	Reason       queue.Reason
	Cause, Reply string
	At           time.Time // of the report that says so, if any
}

// Waits reports whether mailq is still to try this recipient.
func (f fate) Waits() bool { return !f.Status.Final() && f.Status != withheld }

// IsFailure reports whether the recipient is among those that make the message a dead letter.
func (f fate) IsFailure() bool { return f.Status == queue.Failed || f.Status == queue.Bounced }

// went reports whether a relay took the mail for this recipient, whatever came of that.
func (f fate) went() bool {
	return slices.Contains([]queue.Status{queue.Sent, queue.Delivered, queue.Complained, queue.Bounced}, f.Status)
}

// fates are the most pressing first, and else in the order of the recipients.
type fates []fate

func fatesOf(r outbox.Record) (all fates) {
	for _, to := range r.Recipients {
		f := fate{Address: to.Address, Status: to.Status, Reason: to.Reason, Cause: to.Cause, Reply: to.Reply}
		switch report := to.LastWord(); {
		case report != nil:
			f.At, f.Reply = report.At, report.Reply
		case to.Withheld && to.Status != queue.Canceled:
			f = fate{Address: to.Address, Status: withheld}
		case to.Status == queue.Failed:
			f.Cause = cmp.Or(to.Cause, r.Cause, explain(to.Reason).Name)
		case to.Status == queue.Canceled:
			f.Cause, f.Reply = "", "" // they told why it waited
		}
		all = append(all, f)
	}
	if all == nil {
		all = fates{{Status: r.Status, Reason: r.Reason, Cause: r.Cause, Reply: r.Reply()}}
	}
	slices.SortStableFunc(all, func(a, b fate) int { return slices.Index(fateOrder, a.Status) - slices.Index(fateOrder, b.Status) })
	return all
}

func (all fates) those(match func(fate) bool) fates {
	return slices.DeleteFunc(slices.Clone(all), func(f fate) bool { return !match(f) })
}

// preferring returns those that match, or all if none does.
func (all fates) preferring(match func(fate) bool) fates {
	if some := all.those(match); len(some) > 0 {
		return some
	}
	return all
}

// Waiting are those that mailq is still to try.
func (all fates) Waiting() fates { return all.those(fate.Waits) }

// First is the most pressing.
func (all fates) First() fate { return all[0] }

// Tally is empty if all share one status, and else such as "Failed for 1 of 3, delayed for 1". Those who got it go
// without saying, except after "Sent for 1 of 2".
func (all fates) Tally() string {
	var parts []string
	for _, status := range fateOrder {
		switch n := len(all.those(func(f fate) bool { return f.Status == status })); {
		case n == 0 || n == len(all):
		case parts == nil:
			parts = append(parts, fmt.Sprintf("%s for %d of %d", statusName(status), n, len(all)))
		case status != queue.Sent && status != queue.Delivered, all.First().Status == queue.Sent:
			parts = append(parts, fmt.Sprintf("%s for %d", strings.ToLower(statusName(status)), n))
		}
	}
	return strings.Join(parts, ", ")
}

// Alike groups those that share a status and a cause.
func (all fates) Alike() (groups []fates) {
	for _, f := range all {
		i := slices.IndexFunc(groups, func(g fates) bool { return g[0].Status == f.Status && g[0].Reason == f.Reason && g[0].Cause == f.Cause })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// failures are the fates that a search among dead letters is for. Text may have matched something else than a
// recipient, but a whole address stands for itself alone.
func (q query) failures(r outbox.Record) fates {
	covered := fatesOf(r).those(func(f fate) bool { return f.IsFailure() && q.covers(f.Reason, f.Cause) })
	if q.filter.Address != "" {
		return covered.those(q.names(r))
	}
	return covered.preferring(q.names(r))
}

func (q query) names(r outbox.Record) func(fate) bool {
	return func(f fate) bool { return q.Typed.Names(r, f.Address) }
}

// A row is a message in a list. It shows the recipients that the search is for.
type row struct {
	outbox.Record
	Shown fates // which share a status and a cause
	Tally string
}

func (q query) row(r outbox.Record) row {
	all := fatesOf(r)
	shown := all.preferring(q.names(r)).
		preferring(func(f fate) bool { return q.covers(f.Reason, f.Cause) }).
		preferring(func(f fate) bool { return f.Status == r.Status })
	return row{r, shown.Alike()[0], all.Tally()}
}
