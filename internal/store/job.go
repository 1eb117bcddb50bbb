package store

import (
	"time"

	"mailq/internal/breaker"
)

// Status is how far a message has got.
type Status string

const (
	Queued    Status = "queued"
	Scheduled Status = "scheduled"
	Delayed   Status = "delivery_delayed"
	Sent      Status = "sent"
	Failed    Status = "failed"
	Canceled  Status = "canceled"
	// Suppressed is for a recipient whom a suppression kept the message from, and for a message that has only such.
	Suppressed Status = "suppressed"
	// Requeued is a dead letter that was given a fresh start, and has not been tried since.
	Requeued Status = "requeued"
)

// Final reports whether nothing more will happen by itself.
func (s Status) Final() bool {
	return s.stored() == Sent || s.stored() == Failed || s == Canceled || s == Suppressed
}

// Reason is the kind of a dead letter.
type Reason string

// A Track is a line of jobs that go in the order in which they are due.
type Track struct {
	Lane     Lane
	Owner    string // the app
	Route    string // the sender's domain if that is one of Options.Routes, else empty
	Priority int
	Group    breaker.Group // empty unless its jobs are set apart, so that others can pass them
}

// A JobRow is what is stored of a message that is still to be sent.
type JobRow struct {
	ID ID
	Track
	Domain       string // the sender's
	Bulk         ID
	Date         time.Time // when it was accepted, or scheduled for
	DueAt        time.Time
	FirstDueAt   time.Time // its age counts from here
	ExpiresAt    time.Time // zero unless it has a limit of its own
	Recipients   []string
	Summary      []byte
	Size         int    // of the payload and its shared content
	Payload      []byte // nil if it is longer than MaxInline: see Store.Payload
	Status       Status
	History      []byte
	Crashes      int       // how many claims in a row ended without an outcome
	CrashesAlone int       // how many of those were while it was tried alone
	MaybeSent    bool      // somebody may have received it
	FollowUps    []*JobRow // those that were accepted with it

	ownSize    int // without its shared content
	token      int64
	leaseUntil int64
}

// Stream is the group of the jobs that a relay is likely to treat as it treats this one.
func (j *JobRow) Stream() breaker.Stream {
	return breaker.Stream{App: j.Owner, Domain: j.Domain, Priority: j.Priority, Bulk: int64(j.Bulk)}
}
