package queue

import (
	"slices"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// An Attempt is one try at sending a message.
type Attempt struct {
	At    time.Time `json:"at"`
	Relay string    `json:"relay"`
	Reply string    `json:"reply"`
}

// A Recipient is how far a message has got with one address.
type Recipient struct {
	Address string `json:"address"`
	Status  Status `json:"status"`
	Reply   string `json:"reply"`
	Cause   string `json:"cause,omitempty"`
	Reason  Reason `json:"reason,omitempty"` // if Failed
	Origin  Origin `json:"origin,omitempty"` // if Suppressed
	// Withheld is set if test mode keeps the message from this address.
	Withheld bool `json:"withheld,omitempty"`
	// Reports are in the order in which they came. In a history they leave Status at Sent: see withFeedback.
	Reports []Report `json:"reports,omitempty"`
}

// progress adds what only the queue needs to know of a recipient.
type progress struct {
	Recipient
	Streak      breaker.Streak `json:"streak,omitzero"`
	Unconfirmed int            `json:"unconfirmed,omitempty"` // copies that may have arrived
	Deferred    deferral       `json:"deferred,omitempty"`

	trialOf []ID // the bounces' suppressions that let this send through
}

// A deferral keeps a refused recipient out of the job's next sends, until the other recipients have had theirs.
type deferral int

const (
	notDeferred deferral = iota
	spared               // the refusal costs the job no attempt
	charged              // it costs one
)

// history is what the queue remembers of a message between attempts.
type history struct {
	Attempts   []Attempt  `json:"attempts,omitempty"`
	Recipients []progress `json:"recipients,omitempty"`
	Test       bool       `json:"test,omitempty"`
	Delayed    bool       `json:"delayed,omitempty"`
	Tries      int        `json:"tries,omitempty"`  // attempts that count against the limit
	Doubts     int        `json:"doubts,omitempty"` // format 1 has this in place of progress.Unconfirmed
}

// keptAttempts bounds a history, since a relay's faults cost no attempt and so have no limit of their own.
const keptAttempts = 50

func readHistory(encoded []byte, status Status, addresses []string) *history {
	h := &history{}
	if len(encoded) > 0 {
		_ = json.Unmarshal(encoded, h) // we wrote it, and at worst a message starts afresh
	}
	if len(h.Recipients) == 0 {
		h.Recipients = make([]progress, max(len(addresses), 1)) // an alert has one, without an address
		for i, address := range addresses {
			h.Recipients[i].Recipient = Recipient{Address: address, Status: Queued}
		}
	}
	if h.Doubts > 0 {
		for _, r := range h.waiting() {
			r.Unconfirmed = h.Doubts
		}
		h.Doubts = 0
	}
	if status == store.Requeued {
		h = &history{Attempts: h.Attempts, Recipients: h.Recipients, Test: h.Test}
		for _, r := range h.those(func(r *progress) bool { return r.Status == Failed }) {
			r.restart()
		}
	}
	return h
}

// restart keeps the reports, so that their repeats are still known.
func (r *progress) restart() {
	*r = progress{Recipient: Recipient{Address: r.Address, Status: Queued, Reports: r.Reports}}
}

func (h *history) encoded() []byte {
	encoded, _ := json.Marshal(h) // plain data, so it cannot fail
	return encoded
}

func (h *history) add(attempt Attempt) {
	if len(h.Attempts) >= keptAttempts {
		h.Attempts = slices.Delete(h.Attempts, 1, 2) // the first often says the most
	}
	h.Attempts = append(h.Attempts, attempt)
}

func (h *history) those(match func(*progress) bool) []*progress {
	var found []*progress
	for i := range h.Recipients {
		if match(&h.Recipients[i]) {
			found = append(found, &h.Recipients[i])
		}
	}
	return found
}

func (r *progress) waits() bool { return !r.Status.Final() && !r.Withheld }

// waiting returns the recipients that are to get the message, and have neither got it nor failed.
func (h *history) waiting() []*progress { return h.those((*progress).waits) }

// pending leaves out those that are deferred.
func (h *history) pending() []*progress {
	return h.those(func(r *progress) bool { return r.waits() && r.Deferred == notDeferred })
}

// excuse gives back the attempts that some recipients' refusals have cost.
func (h *history) excuse(recipients ...*progress) {
	most := 0
	for _, r := range recipients {
		most = max(most, r.Streak.Excuse())
	}
	h.Tries = max(h.Tries-most, 0)
}

// fail marks the waiting recipients as failed, and returns the recipients' failures that differ from the verdict's. A
// recipient keeps the cause of its own last refusal, unless the verdict came from no reply, as an expiry does.
func (h *history) fail(v verdict) (others []store.Failure) {
	gaveUp := len(h.waiting()) > 0
	for i := range h.Recipients {
		r := &h.Recipients[i]
		switch {
		case r.waits():
			if r.Status, r.Reason = Failed, v.reason; r.Cause == "" || v.reply == "" {
				r.Cause = v.cause
			}
		case r.Status != Failed:
			continue
		case r.Cause == v.cause && !gaveUp:
			r.Reason = v.reason
		default:
			r.Reason = r.ownReason()
		}
		if own := (store.Failure{Reason: r.Reason, Cause: r.Cause}); own != (store.Failure{Reason: v.reason, Cause: v.cause}) && !slices.Contains(others, own) {
			others = append(others, own)
		}
	}
	return others
}

// ownReason is for a recipient that failed without the whole message being given up on.
func (r *progress) ownReason() Reason {
	if r.Unconfirmed >= maxUnconfirmed {
		return Unconfirmed
	}
	return Rejected
}

// recipients returns them as callers see them. Those that still wait get the message's status.
func (h *history) recipients(waiting Status) []Recipient {
	shown := make([]Recipient, len(h.Recipients))
	for i, r := range h.Recipients {
		if shown[i] = r.withFeedback(); !r.Status.Final() {
			shown[i].Status = waiting
		}
		if r.Withheld && waiting.Final() && waiting != Canceled { // a withheld recipient cannot fail
			shown[i].Status = Sent
		}
	}
	return shown
}
