package admin

import (
	"slices"
	"time"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A step is an attempt at a message, or a report on one of its recipients.
type step struct {
	queue.Report
	Relay   string // of an attempt
	Address string // of a report
}

// stepsOf are in the order in which they happened.
func stepsOf(r outbox.Record) (steps []step) {
	for _, a := range r.Attempts {
		steps = append(steps, step{Report: queue.Report{At: a.At, Reply: a.Reply}, Relay: a.Relay})
	}
	for _, to := range r.Recipients {
		for _, report := range to.Reports {
			// A far clock may lag, or give whole seconds, but no report comes before its attempt.
			for _, a := range slices.Backward(r.Attempts) {
				if early := a.At.Sub(report.At); early > 0 && (early < time.Second && !report.Superseded || a == r.Attempts[0]) {
					report.At = a.At
				}
			}
			steps = append(steps, step{Report: report, Address: to.Address})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.At.Compare(b.At) })
	return steps
}
