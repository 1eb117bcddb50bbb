package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"mailq/internal/idn"
)

// A Lane is a kind of job, with senders of its own.
type Lane string

// Mail is the lane that pausing holds.
const Mail Lane = "mail"

// A Draft is a message that has no id yet.
type Draft struct {
	Lane        Lane
	Owner       string // the name of the key that sent it
	Bulk        ID     // the bulk job that made it, if any
	Domain      string // the sender's; for a webhook, its endpoint's route
	Priority    int    // lower goes first
	ScheduledAt time.Time
	ExpiresIn   time.Duration
	Subject     string   // for search
	Recipients  []string // for search and erasure; a rate limit counts them
	Summary     []byte   // outlives the payload
	Payload     []byte
	Shared      []*Content // what the payload refers to by hash
	Test        Test
	History     []byte // what test mail starts with
}

// size counts shared content too, since whoever sends the message holds all of it.
func (d *Draft) size() int {
	size := len(d.Payload)
	for _, c := range d.Shared {
		if !c.Cached {
			size += len(c.data)
		}
	}
	return size
}

// A Checkpoint is a further change that stands or falls with an Acceptance.
type Checkpoint func(*txn) error

// An Acceptance is drafts of one lane and app that are stored together or not at all.
type Acceptance struct {
	Drafts     []Draft
	Once       *Once
	Note       []byte // goes into the receipt
	Checkpoint Checkpoint
	Limits
	Rung    Rung
	Claimed bool // the caller takes the new jobs' leases
	// IfScheduled, if set, gives further messages to store with a scheduled one. It runs in the writer.
	IfScheduled func(*JobRow) []Draft
}

// accepting is an Acceptance on its way through the writer.
type accepting struct {
	Acceptance
	packed
	receipt Receipt
	jobs    []*JobRow
	refusal error // concerns this one alone, so it does not fail the commit
}

func (a *accepting) need() need {
	return need{rung: a.Rung, bytes: int64(a.bytes), files: int64(a.filed), messages: int64(len(a.Drafts))}
}

// Accept returns once the drafts are on disk. There are no jobs if the receipt is an earlier request's.
func (s *Store) Accept(acceptance Acceptance) (Receipt, []*JobRow, error) {
	a := &accepting{Acceptance: acceptance, packed: s.pack(acceptance.Drafts, s.files)}
	var err error
	refusal := s.withRoom(context.Background(), a.need(), func() error {
		err = s.commit(s.accepts, &write{accept: a, bytes: a.bytes})
		return cmp.Or(err, a.refusal)
	})
	s.files.done(a.files, err == nil && a.jobs == nil)
	if err != nil {
		return Receipt{}, nil, err
	}
	return a.receipt, a.jobs, refusal
}

func (tx *txn) accept(accepts []*accepting) error {
	raise(tx.store.meter.committed)
	if len(accepts) == 0 {
		return nil
	}
	lowest := slices.MinFunc(accepts, func(a, b *accepting) int { return cmp.Compare(a.Rung, b.Rung) }).Rung
	space, err := tx.store.gaugeFor(lowest, tx.query)
	if err != nil {
		return err
	}
	// Nodes that take their keys in one order cannot deadlock.
	slices.SortStableFunc(accepts, func(a, b *accepting) int { return bytes.Compare(a.Once.hash(), b.Once.hash()) })
	limits, err := tx.newLimiter(accepts)
	if err != nil {
		return err
	}
	for _, a := range accepts {
		a.receipt, a.jobs, a.refusal = Receipt{Note: a.Note}, nil, nil
		if a.refusal, err = limits.checkSpace(a, &space); a.refusal == nil && err == nil {
			a.refusal, err = limits.check(a)
		}
		if err != nil {
			return err
		}
		if err := tx.acceptOne(a); err != nil {
			return err
		}
		if a.jobs != nil {
			space.take(a.need())
		}
	}
	return nil
}

func (tx *txn) acceptOne(a *accepting) (err error) {
	if a.refusal == nil {
		for range a.Drafts {
			a.receipt.IDs = append(a.receipt.IDs, tx.store.ids.next(tx.now))
		}
	}
	if a.Once != nil {
		if first, err := tx.useKey(a); err != nil || !first {
			return err
		}
	}
	if a.refusal != nil {
		return nil
	}
	for i, id := range a.receipt.IDs {
		a.jobs = append(a.jobs, tx.add(id, &a.Drafts[i], a.Claimed))
		if err := tx.addPayload(id, &a.Drafts[i], &a.packed, i); err != nil {
			return err
		}
		if a.IfScheduled != nil && !a.Drafts[i].ScheduledAt.IsZero() {
			then := a.IfScheduled(a.jobs[i])
			if a.jobs[i].FollowUps, err = tx.addFollowUps(then, new(tx.store.pack(then, nil))); err != nil {
				return err
			}
		}
	}
	if a.Checkpoint != nil {
		return a.Checkpoint(tx)
	}
	return nil
}

// add stores a message, apart from its payload, and the job of sending it.
func (tx *txn) add(id ID, d *Draft, claimed bool) *JobRow {
	recipients := strings.Join(d.Recipients, "\n")
	// Every line after the first counts as a recipient.
	search := searchable(strings.ReplaceAll(d.Subject, "\n", " ") + "\n" + idn.BothSpellings(recipients))
	tx.insert(`messages (id, lane, owner, bulk_id, domain, priority, size, shared_size, created_at, scheduled_at, expires_in, recipients, unused, search, summary)`,
		int64(id), string(d.Lane), d.Owner, int64(d.Bulk), d.Domain, int64(d.Priority), int64(d.size()), int64(d.size()-len(d.Payload)), micros(tx.now),
		micros(d.ScheduledAt), d.ExpiresIn.Microseconds(), recipients, int64(0), search, d.Summary)
	tx.store.index.noteWrite()
	job := tx.newJob(id, d, later(d.ScheduledAt, tx.now))
	if claimed {
		job.token, job.leaseUntil = tokenFor(newSecret(), id), tx.leaseEnd()
	}
	tx.insertJob(job)
	tx.count(tx.thisHour(d.Owner), job, accepted, 1)
	if d.Test != NoTest {
		tx.addTest(job, d)
	}
	return job
}

func (tx *txn) newJob(id ID, d *Draft, due time.Time) *JobRow {
	job := &JobRow{
		ID: id, Track: Track{Lane: d.Lane, Owner: d.Owner, Priority: d.Priority}, Domain: d.Domain, Bulk: d.Bulk,
		Date: due, DueAt: due, FirstDueAt: due,
		Recipients: d.Recipients, Summary: d.Summary, Size: d.size(), ownSize: len(d.Payload), Payload: d.Payload, Status: Queued,
	}
	if d.Test == TestForNobody {
		job.Route = NoRelay
	} else if d.Lane == Webhooks || slices.Contains(tx.store.routes, d.Domain) {
		job.Route = d.Domain
	}
	if d.Bulk != 0 {
		job.Group = job.Stream().Group() // a pause then holds a million rows without touching one
	}
	if d.ExpiresIn > 0 {
		job.ExpiresAt = due.Add(d.ExpiresIn)
	}
	return job
}

func (tx *txn) insertJob(j *JobRow) {
	tx.insert(`jobs (id, lane, owner, route, domain, priority, pause_group, due_at, first_due_at, expires_at, token, leased_until, maybe_sent)`,
		int64(j.ID), string(j.Lane), j.Owner, j.Route, j.Domain, int64(j.Priority), string(j.Group),
		micros(j.DueAt), micros(j.FirstDueAt), micros(j.ExpiresAt), j.token, j.leaseUntil, j.MaybeSent || j.token != 0)
	tx.countHeld(j, unsent, 1)
}

// reroute sets apart the waiting jobs of domains that have become routes since they were accepted.
func (tx *txn) reroute() error {
	if len(tx.store.routes) == 0 {
		return nil
	}
	args := []any{string(Mail)}
	for _, route := range tx.store.routes {
		args = append(args, route)
	}
	_, err := tx.exec(`UPDATE jobs SET route = domain WHERE lane = ? AND route = '' AND domain IN `+placeholders(len(args)-1), args...)
	return err
}

// searchable is text as it is stored for search, and searched for.
func searchable(text string) string { return storable(strings.ToLower(text)) }

// storable drops what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
}

// lines is the reverse of joining with line breaks.
func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}
