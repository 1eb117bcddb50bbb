package queue

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/store"
)

// A Job is a message that this node has claimed.
type Job struct {
	*store.Job
	past      *history
	heldUntil atomic.Pointer[time.Time]
	lost      atomic.Bool // erased, or taken over by another claim
}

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
}

// history is what the queue remembers of a message between attempts.
type history struct {
	Attempts   []Attempt   `json:"attempts,omitempty"`
	Recipients []Recipient `json:"recipients,omitempty"`
	Delayed    bool        `json:"delayed,omitempty"`
	Tries      int         `json:"tries,omitempty"`  // attempts that count against the limit
	Doubts     int         `json:"doubts,omitempty"` // sends that may have arrived
	Strikes    strikes     `json:"strikes,omitzero"`
}

// strikes is a run of one and the same relay fault.
type strikes struct {
	Code  int       `json:"code"`
	Count int       `json:"count"`
	Since time.Time `json:"since"`
}

// keptAttempts bounds a history, since a relay's faults cost no attempt and so have no limit of their own.
const keptAttempts = 50

func readHistory(encoded []byte, status Status, addresses []string) *history {
	h := &history{}
	if len(encoded) > 0 {
		_ = json.Unmarshal(encoded, h) // we wrote it, and at worst a message starts afresh
	}
	if len(h.Recipients) == 0 {
		h.Recipients = make([]Recipient, len(addresses))
		for i, address := range addresses {
			h.Recipients[i] = Recipient{Address: address, Status: Queued}
		}
	}
	if status == store.Requeued {
		h = &history{Attempts: h.Attempts, Recipients: h.Recipients}
		for i, r := range h.Recipients {
			if r.Status == Failed {
				h.Recipients[i] = Recipient{Address: r.Address, Status: Queued}
			}
		}
	}
	return h
}

func (j *Job) history() *history {
	if j.past == nil {
		j.past = readHistory(j.History, j.Status, j.Recipients)
	}
	return j.past
}

func (h *history) add(attempt Attempt) {
	if len(h.Attempts) >= keptAttempts {
		h.Attempts = slices.Delete(h.Attempts, 1, 2) // the first often says the most
	}
	h.Attempts = append(h.Attempts, attempt)
}

// waiting returns the recipients that have neither got the message nor failed.
func (h *history) waiting() []*Recipient {
	waiting := make([]*Recipient, 0, len(h.Recipients))
	for i := range h.Recipients {
		if !h.Recipients[i].Status.Final() {
			waiting = append(waiting, &h.Recipients[i])
		}
	}
	return waiting
}

// recipients shows those that still wait with the status of their message.
func (h *history) recipients(waiting Status) []Recipient {
	shown := slices.Clone(h.Recipients)
	for i := range shown {
		if !shown[i].Status.Final() {
			shown[i].Status = waiting
		}
	}
	return shown
}

// untouched is the outcome that changes nothing but the lease.
func (j *Job) untouched() store.Outcome {
	return store.Outcome{Job: j.Job, Status: j.Status, DueAt: j.DueAt, Exposed: j.Exposed}
}
