package store

import (
	"bytes"
	"context"
	"slices"
	"time"
)

// A Reported is a message that feedback is about, as it was read before the revision. It has no payload.
type Reported struct {
	JobRow
	Failure      // the reason and cause of its result
	Claimed bool // so its outcome may be on the way
}

// Reported returns those of some ids that are mail.
func (s *Store) Reported(ctx context.Context, ids []ID) ([]*Reported, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return collect(s.query(ctx, `SELECT m.id, m.owner, m.bulk_id, m.recipients, m.summary, coalesce(j.token, 0) <> 0, coalesce(j.maybe_sent, r.maybe_sent, FALSE),
			coalesce(r.status, 'queued'), coalesce(r.reason, ''), coalesce(r.cause, ''), r.history
		FROM messages m LEFT JOIN results r ON r.id = m.id LEFT JOIN jobs j ON j.id = m.id
		WHERE m.id IN `+placeholders(len(ids))+` AND m.lane || '' = 'mail' ORDER BY m.id`, idArgs(ids)...),
		func(scan scanner, into **Reported) error {
			m := &Reported{JobRow: JobRow{Track: Track{Lane: Mail}}}
			var recipients string
			err := scan((*int64)(&m.ID), &m.Owner, (*int64)(&m.Bulk), &recipients, &m.Summary, &m.Claimed, &m.MaybeSent,
				(*string)(&m.Status), (*string)(&m.Reason), &m.Cause, &m.History)
			m.Recipients, *into = lines(recipients), m
			return err
		})
}

// A Revision is what feedback makes of a message. It needs no lease.
type Revision struct {
	Was     *Reported
	Notices []Notice // they wait for another try if the message is no longer as it was

	Status Status
	Failure
	OtherFailures []Failure
	FailsAnew     bool // its failures are not the same as before
	History       []byte
	Counted       []Status // Bounced or Complained, if this is the send's first such report
	Evidence      []Evidence
	Then          []Draft

	// Revise sets these.
	Recorded   bool
	PausedBulk bool
	packed     packed
}

// Revise commits revisions, in the order of their messages' ids, with all that comes of them. It keeps the early
// notices for later, and forgets those that are done with. It returns the jobs that it has added.
func (s *Store) Revise(revisions []*Revision, early, done []Notice, announce Announce) (added []*JobRow, err error) {
	for _, r := range revisions {
		r.packed = s.pack(r.Then, nil)
	}
	err = s.change(func(tx *txn) error {
		added = nil
		early, done := slices.Clone(early), slices.Clone(done)
		var evidence []Evidence
		for chunk := range slices.Chunk(revisions, maxRows) {
			if err := tx.lockUnchanged(chunk); err != nil {
				return err
			}
		}
		for _, r := range revisions {
			if !r.Recorded {
				early = append(early, r.Notices...)
				continue
			}
			jobs, err := tx.revise(r)
			if err != nil {
				return err
			}
			added, done, evidence = append(added, jobs...), append(done, r.Notices...), append(evidence, r.Evidence...)
		}
		if err := tx.pauseBouncingBulk(revisions); err != nil {
			return err
		}
		jobs, err := tx.applyEvidence(evidence, announce)
		if added = append(added, jobs...); err != nil {
			return err
		}
		return tx.fileNotices(early, done)
	})
	return added, err
}

func (tx *txn) pauseBouncingBulk(revisions []*Revision) (err error) {
	weighed := map[ID]bool{0: true}
	for _, r := range revisions {
		if r.PausedBulk = false; r.Recorded && r.FailsAnew && !weighed[r.Was.Bulk] {
			weighed[r.Was.Bulk] = true
			if r.PausedBulk, err = tx.pauseIfBouncing(r.Was.Bulk); err != nil {
				return err
			}
		}
	}
	return nil
}

// lockUnchanged marks as Recorded the revisions whose messages are as they were, and that nobody has claimed since.
func (tx *txn) lockUnchanged(revisions []*Revision) error {
	ids, free := make([]ID, len(revisions)), map[ID]bool{}
	for i, r := range revisions {
		ids[i], r.Recorded, free[r.Was.ID] = r.Was.ID, false, true
		if r.Was.Status.Final() {
			continue
		}
		// On PostgreSQL a claim that is under way would read the old history. A short lease makes it skip the job.
		leaseEnd := int64(0)
		if tx.store.Shared() {
			leaseEnd = micros(tx.now.Add(time.Second))
		}
		changed, err := tx.exec(`UPDATE jobs SET leased_until = ? WHERE id = ? AND token = 0`, leaseEnd, int64(r.Was.ID))
		if free[r.Was.ID] = changed == 1; err != nil {
			return err
		}
	}
	if err := tx.noteChangedResults(ids); err != nil {
		return err
	}
	if err := tx.flush(); err != nil {
		return err
	}
	return tx.query(`SELECT id, status, history FROM results WHERE id IN `+placeholders(len(ids))+` ORDER BY id {lock}`, idArgs(ids)...).each(func(scan scanner) error {
		var id int64
		var status string
		var history []byte
		if err := scan(&id, &status, &history); err != nil {
			return err
		}
		r := revisions[slices.Index(ids, ID(id))]
		r.Recorded = free[r.Was.ID] && Status(status) == r.Was.Status && bytes.Equal(history, r.Was.History)
		return nil
	})
}

func (tx *txn) revise(r *Revision) ([]*JobRow, error) {
	job, at := &r.Was.JobRow, int64(0)
	if r.FailsAnew {
		if job.Status == Failed {
			if err := tx.deleteFailures([]ID{job.ID}); err != nil {
				return nil, err
			}
		}
		if at = micros(tx.now); r.Status == Failed {
			tx.recordFailures(&Settlement{Job: job, Reason: r.Reason, Cause: r.Cause, OtherFailures: r.OtherFailures})
		}
	}
	// The row exists, but upserts are batched into one statement and updates are not.
	tx.upsert(`results (id, lane, status, reason, cause, maybe_sent, at, history)`,
		`ON CONFLICT (id) DO UPDATE SET status = excluded.status, reason = excluded.reason, cause = excluded.cause,
			at = coalesce(nullif(excluded.at, 0), results.at), history = excluded.history`,
		int64(job.ID), string(Mail), string(r.Status), string(r.Reason), storable(r.Cause), true, at, r.History)
	if job.Status.Final() && (r.Status != job.Status || r.Reason != r.Was.Reason) {
		tx.countEnding(job, job.Status, r.Was.Reason, -1)
		tx.countEnding(job, r.Status, r.Reason, 1)
	}
	for _, status := range r.Counted {
		tx.countHappened(job, status)
	}
	return tx.addFollowUps(r.Then, &r.packed)
}
