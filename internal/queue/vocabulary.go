package queue

import (
	"errors"

	"mailq/internal/store"
)

// The store's words, for callers that have no other business with it.
type (
	ID              = store.ID
	Lane            = store.Lane
	Status          = store.Status
	Reason          = store.Reason
	Draft           = store.Draft
	Once            = store.Once
	Receipt         = store.Receipt
	Filter          = store.Filter
	Feedback        = store.Feedback
	Problem         = store.Problem
	DeadCount       = store.DeadCount
	Period          = store.Period
	Retention       = store.Retention
	Day             = store.Day
	AppTotals       = store.AppTotals
	DailyLimitError = store.DailyLimitError
)

// Mail is the lane of email. The others are named by whoever supplies their outlets.
const Mail = store.Mail

const (
	Queued    = store.Queued
	Scheduled = store.Scheduled
	Delayed   = store.Delayed
	Sent      = store.Sent
	Failed    = store.Failed
	Canceled  = store.Canceled
	Pending   = store.Pending

	Suppressed = store.Suppressed
	Delivered  = store.Delivered
	Bounced    = store.Bounced
	Complained = store.Complained
)

// Why a message is a dead letter.
const (
	Rejected    Reason = "rejected"    // refused for good
	Exhausted   Reason = "exhausted"   // put off until its attempts ran out
	Expired     Reason = "expired"     // too old to send
	Dropped     Reason = "dropped"     // the queue was full
	Render      Reason = "render"      // its template no longer works
	Unconfirmed Reason = "unconfirmed" // it may have arrived, twice
	// ReasonBounced means that the relay took it, and that it came back.
	ReasonBounced = store.ReasonBounced
)

// Statuses lists every status that a Record can have.
func Statuses() []Status {
	return []Status{Queued, Scheduled, Delayed, Sent, Delivered, Complained, Bounced, Failed, Canceled, Suppressed}
}

// Reasons lists every Reason.
func Reasons() []Reason {
	return []Reason{Rejected, Exhausted, Expired, Dropped, Render, Unconfirmed, Crashed, ReasonBounced}
}

var (
	ErrNotFound    = store.ErrNotFound
	ErrUnavailable = store.ErrUnavailable
	ErrFull        = store.ErrFull
	ErrDailyLimit  = store.ErrDailyLimit
	ErrKeyReused   = store.ErrKeyReused
	// ErrDiskFull means that the disk has no room for this kind of mail. It is also an ErrUnavailable.
	ErrDiskFull = store.ErrDiskFull
	// ErrTooLate means that a message is being sent, may have gone, or has ended.
	ErrTooLate = errors.New("too late")
)

// ParseID returns ErrNotFound for anything that is not an id.
func ParseID(text string) (ID, error) { return store.ParseID(text) }

// NewOnce names a request by its owner's idempotency key and a fingerprint of what it asks.
func NewOnce(owner, key string, fingerprint []byte) *Once {
	return store.NewOnce(owner, key, fingerprint)
}
