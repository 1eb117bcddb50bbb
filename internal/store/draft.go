package store

import (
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
		job.token, job.leaseUntil = tokenFor(randomToken(), id), tx.leaseEnd()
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

func (tx *txn) addFollowUps(drafts []Draft, p *packed) (added []*JobRow, err error) {
	for i := range drafts {
		id := tx.store.ids.next(tx.now)
		added = append(added, tx.add(id, &drafts[i], false))
		if err := tx.addPayload(id, &drafts[i], p, i); err != nil {
			return nil, err
		}
	}
	return added, nil
}
