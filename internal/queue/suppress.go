package queue

import (
	"context"
	"slices"

	"mailq/internal/store"
)

// The store's words for suppressions.
type (
	Suppression       = store.Suppression
	SuppressionFilter = store.SuppressionFilter
	Origin            = store.Origin
)

const (
	OriginBounce      = store.OriginBounce
	OriginComplaint   = store.OriginComplaint
	OriginUnsubscribe = store.OriginUnsubscribe
	OriginManual      = store.OriginManual
)

// Origins lists every Origin.
func Origins() []Origin {
	return []Origin{OriginBounce, OriginComplaint, OriginUnsubscribe, OriginManual}
}

// Suppress adds entries, gives each its ID, and has the new ones announced. It returns how many those were.
func (q *EmailQueue) Suppress(ctx context.Context, entries []Suppression) (int, error) {
	added, jobs, err := q.store.Suppress(ctx, store.Suppressing{Entries: entries, Announce: q.config.Announce})
	if err != nil {
		return 0, err
	}
	q.noteAdded(jobs)
	return added, nil
}

// SuppressionsOf returns those that are in force for an address, in every app.
func (q *EmailQueue) SuppressionsOf(ctx context.Context, address string) ([]Suppression, error) {
	const plenty = 1000
	found, _, err := q.store.Suppressions(ctx, SuppressionFilter{Address: address}, plenty)
	return found, err
}

// screen takes the suppressed recipients out of a job that is about to go. It reports false if it has given the job
// back, as it does when nobody is left to try.
func (f *Feed) screen(job *Job) bool {
	if job.Lane != Mail {
		return true
	}
	h := job.history()
	for i := range h.Recipients {
		if r := &h.Recipients[i]; !r.Status.Final() && f.queue().screenRecipient(f.ctx, job, r) != nil {
			f.Report(job, Unreadable())
			return false
		}
	}
	if len(job.suppressed) == 0 || len(h.pending()) > 0 {
		return true
	}
	f.putDown(job)
	f.settle(job, f.queue().conclude(job, f.outlet.Name, f.outlet.decide(job)))
	return false
}

// screenRecipient suppresses a recipient if an entry stops this mail. An address that bounced still gets one message
// now and then, as a trial of whether it works again.
func (q *EmailQueue) screenRecipient(ctx context.Context, job *Job, r *progress) error {
	entries, err := q.store.SuppressionsFor(ctx, job.Owner, r.Address)
	if r.trialOf = nil; len(entries) == 0 {
		return err
	}
	var topic string
	if q.config.TopicOf != nil {
		topic = q.config.TopicOf(job.Summary)
	}
	var bounces []ID
	for _, s := range entries {
		if s.Origin == OriginBounce {
			bounces = append(bounces, s.ID)
		} else if stopsMail(s, job, topic) {
			job.suppress(r, s)
			return nil
		}
	}
	if bounces == nil {
		return nil
	}
	trial, taken := store.OtherTrial(), false
	if job.Priority == High {
		trial = store.HighTrial()
	}
	if (job.Priority == High || job.Bulk == 0) && !r.Withheld {
		taken, err = q.store.TakeTrial(ctx, trial, bounces, job.ID)
	}
	if taken && err == nil {
		r.trialOf = bounces
	} else if err == nil {
		job.suppress(r, Suppression{Origin: OriginBounce})
	}
	return err
}

// stopsMail reports whether a suppression other than a bounce applies to a job. A complaint stops only mail that looks
// like marketing, so that login codes and receipts still arrive.
func stopsMail(s Suppression, job *Job, topic string) bool {
	if s.Origin == OriginComplaint {
		return job.Bulk != 0 || job.Priority == Low || topic != ""
	}
	return s.Topic == "" || s.Topic == topic
}

func (j *Job) suppress(r *progress, by Suppression) {
	*r = progress{Recipient: Recipient{Address: r.Address, Status: Suppressed, Origin: by.Origin, Cause: suppressedFor(by)}}
	j.suppressed = append(j.suppressed, r.Recipient)
}

func suppressedFor(s Suppression) string {
	switch {
	case s.Origin == OriginBounce:
		return "Earlier mail to this address bounced"
	case s.Origin == OriginComplaint:
		return "The recipient reported earlier mail as spam"
	case s.Origin == OriginUnsubscribe:
		return "The recipient unsubscribed from " + s.Topic
	case s.Topic != "":
		return "The address is on the suppression list for " + s.Topic
	}
	return "The address is on the suppression list"
}

// allSuppressed reports whether suppressions have kept the message from everybody.
func (h *history) allSuppressed() bool {
	return !slices.ContainsFunc(h.Recipients, func(r progress) bool { return r.Status != Suppressed })
}

// trialsSent returns the bounces' suppressions whose trial a relay has just taken.
func (h *history) trialsSent() (bounces []ID) {
	for i := range h.Recipients {
		if r := &h.Recipients[i]; r.Status == Sent {
			bounces = append(bounces, r.trialOf...)
		}
	}
	return bounces
}

// Suppressed returns the recipients that an event with the status Suppressed is about.
func (e Event) Suppressed() []Recipient { return e.Job.suppressed }
