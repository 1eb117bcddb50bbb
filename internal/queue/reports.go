package queue

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mailq/internal/store"
)

// A Report is feedback on one recipient, as a message's history keeps it.
type Report struct {
	Kind          Status    `json:"kind"`
	At            time.Time `json:"at"`
	Key           int64     `json:"key,omitempty"`
	Reply         string    `json:"reply,omitempty"`
	Cause         string    `json:"cause,omitempty"`
	NoSuchAddress bool      `json:"no_such_address,omitempty"`
	// Unproven is set if it came by mail and any of several recipients could have written it, or if its recipient is a guess.
	Unproven bool `json:"unproven,omitempty"`
	// Superseded is set if the message has been retried for this recipient since.
	Superseded bool `json:"superseded,omitempty"`
}

// keptOfAKind bounds a history, since a recipient can mail any number of reports.
const keptOfAKind = 5

// clockSlack is how far apart two servers' times must be before their order means anything.
const clockSlack = time.Minute

// suppresses reports whether later mail to the address is to be held back.
func (r Report) suppresses() bool {
	return !r.Unproven && (r.Kind == Complained || r.Kind == Bounced && r.NoSuchAddress)
}

// strongestReport returns a recipient's weightiest report of a kind, or nil: one that suppresses, else a proven one,
// and among equals the latest. So the order in which they came does not matter.
func (r Recipient) strongestReport(kind Status) (best *Report) {
	weight := func(r *Report) int {
		switch {
		case r.suppresses():
			return 2
		case !r.Unproven:
			return 1
		}
		return 0
	}
	for i := range r.Reports {
		report := &r.Reports[i]
		if report.Kind == kind && !report.Superseded && (best == nil || cmp.Or(weight(report)-weight(best), report.At.Compare(best.At)) > 0) {
			best = report
		}
	}
	return best
}

// LastWord returns the report that says what became of the recipient, or nil. A server that has taken mail may still
// return it, so a delivery outweighs only a bounce that came well before it and left the address in good standing.
func (r Recipient) LastWord() *Report {
	if !slices.Contains([]Status{Sent, Delivered, Bounced, Complained}, r.Status) || r.Reports == nil {
		return nil
	}
	delivery, bounce, complaint := r.strongestReport(Delivered), r.strongestReport(Bounced), r.strongestReport(Complained)
	if bounce != nil && delivery != nil && !bounce.suppresses() && delivery.At.Sub(bounce.At) > clockSlack {
		bounce = nil
	}
	if bounce != nil && complaint != nil && (complaint.Unproven || complaint.At.Before(bounce.At)) {
		return bounce
	}
	return cmp.Or(complaint, bounce, delivery)
}

// withFeedback is the recipient as callers see it: with the status that its reports give it.
func (r Recipient) withFeedback() Recipient {
	if report := r.LastWord(); report != nil {
		if r.Status = report.Kind; r.Status == Bounced {
			r.Reason, r.Cause, r.Reply = ReasonBounced, report.Cause, report.Reply
		}
	}
	return r
}

// subjectOf returns the recipient that feedback is about, or nil if the message cannot have gone to any such.
func (h *history) subjectOf(f Feedback, maybeSent bool) *progress {
	named := h.those(func(r *progress) bool {
		return !r.Withheld && (f.Recipient == "" || strings.EqualFold(r.Address, f.Recipient))
	})
	if len(named) == 0 || f.Recipient == "" && len(named) > 1 {
		return nil
	}
	// Two recipients may differ in letter case alone.
	r := named[max(slices.IndexFunc(named, func(r *progress) bool { return r.Address == f.Recipient }), 0)]
	if r.Status == Sent || r.Unconfirmed > 0 || r.Reports != nil || r.waits() && maybeSent && !f.Mailed {
		return r
	}
	return nil
}

// addReport adds feedback to a recipient's reports. It returns nil for a repeat.
func (h *history) addReport(r *progress, f Feedback) *Report {
	report := Report{
		Kind: f.Kind, At: f.At.UTC(), Key: f.Key, Reply: f.Reply, Cause: f.Cause, NoSuchAddress: f.NoSuchAddress,
		Unproven: f.Guessed || f.Mailed && len(h.those(func(r *progress) bool { return !r.Withheld })) > 1,
	}
	if f.Kind == Bounced {
		report.Cause = cmp.Or(f.Cause, "It was returned")
	}
	alike, beforeSend := 0, h.sentAt(r).Sub(report.At) > clockSlack
	for _, known := range r.Reports {
		if known.Kind == report.Kind && known.Key == report.Key {
			return nil
		}
		// It is about an earlier send if it is older than the retry or than what was retried, or if the retry has not gone yet.
		if known.Superseded && f.Kind != Complained && (beforeSend || report.At.Before(known.At) || r.Status != Sent && r.Unconfirmed == 0) {
			report.Superseded = true
		}
	}
	for _, known := range r.Reports {
		if known.Kind == report.Kind && known.Superseded == report.Superseded && known.suppresses() == report.suppresses() && known.Unproven == report.Unproven {
			alike++
		}
	}
	if alike >= keptOfAKind {
		return nil
	}
	if r.Status == Failed && r.Unconfirmed > 0 && !report.Unproven && !report.Superseded { // so the relay did take it
		r.Status, r.Reason, r.Cause, r.Reply = Sent, "", "", ""
	}
	r.Reports = append(r.Reports, report)
	return &r.Reports[len(r.Reports)-1]
}

// sentAt is when a relay last took the message for a recipient, or zero if that is not known.
func (h *history) sentAt(r *progress) time.Time {
	for _, attempt := range slices.Backward(h.Attempts) {
		if attempt.Reply == r.Reply {
			return attempt.At
		}
	}
	return time.Time{}
}

// reported tells whether any recipient has a report of a kind on its latest send.
func (h *history) reported(kind Status) bool {
	return slices.ContainsFunc(h.Recipients, func(r progress) bool { return r.strongestReport(kind) != nil })
}

// failures lists the distinct causes for which an ended message is a dead letter, or none if it is not one. main comes
// first if a recipient still has it, then the other refusals, and then the bounces.
func (h *history) failures(main store.Failure) []store.Failure {
	var own, bounces []store.Failure
	for _, r := range h.Recipients {
		switch to := r.withFeedback(); to.Status {
		case Failed:
			own = append(own, store.Failure{Reason: cmp.Or(to.Reason, main.Reason), Cause: cmp.Or(to.Cause, main.Cause)})
		case Bounced:
			bounces = append(bounces, store.Failure{Reason: to.Reason, Cause: to.Cause})
		}
	}
	if slices.Contains(own, main) {
		own = slices.Insert(own, 0, main)
	}
	var all []store.Failure
	for _, f := range append(own, bounces...) {
		if !slices.Contains(all, f) {
			all = append(all, f)
		}
	}
	return all
}

// sumUp is the result of a message that has been sent or has failed, given all that is reported of it.
func (h *history) sumUp(main store.Failure) (status Status, _ store.Failure, others []store.Failure) {
	if all := h.failures(main); all != nil {
		return Failed, all[0], all[1:]
	}
	var word Status
	unheard := false
	for _, r := range h.Recipients {
		switch to := r.withFeedback(); {
		case to.Status == Complained, to.Status == Delivered && word == "":
			word = to.Status
		case to.Status == Sent && !to.Withheld:
			unheard = true
		}
	}
	if word == Delivered && unheard {
		word = ""
	}
	return Sent, store.Failure{Reason: Reason(word)}, nil
}

// reopenBounced makes the recipients that bounced wait again, for a retry. It is a store.Reopen.
func reopenBounced(encoded []byte) (reopened []byte, addresses []string) {
	h := readHistory(encoded, Failed, nil)
	for _, r := range h.those(func(r *progress) bool { return r.withFeedback().Status == Bounced }) {
		for i := range r.Reports {
			r.Reports[i].Superseded = true
		}
		r.restart()
		addresses = append(addresses, r.Address)
	}
	return h.encoded(), addresses
}
