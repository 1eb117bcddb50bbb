package store

import (
	"context"
	"slices"
	"time"

	"mailq/internal/breaker"
)

// A BulkPause says who paused a job. A paused job queues no more rows, and the mail that it has queued waits.
type BulkPause string

const (
	PausedByPerson  BulkPause = "person"
	PausedByBounces BulkPause = "bounces"
)

// A job pauses itself once pausePercent of its sent mail has bounced, if it has sent at least enoughToPause.
const pausePercent, enoughToPause = 10, 200

// PauseBulk does nothing to a job that has nothing left to send, or is paused.
func (s *Store) PauseBulk(id ID) error {
	return s.change(func(tx *txn) error {
		mail, err := tx.bulkTotals(id)
		if err == nil {
			_, err = tx.pauseBulk(id, PausedByPerson, mail)
		}
		return err
	})
}

// pauseBulk puts a running job back in line, where it is passed over. Its run finds out at its next checkpoint.
func (tx *txn) pauseBulk(id ID, by BulkPause, mail Totals) (bool, error) {
	changed, err := tx.exec(`UPDATE bulk_jobs SET paused_by = ?, paused_at = ?, status = CASE status WHEN 'running' THEN 'waiting' ELSE status END,
			waiting_for = '', token = 0, leased_until = 0, crashes = 0
		WHERE id = ? AND paused_by = '' AND status NOT IN ('staged', 'canceled') AND (finished_at = 0 OR queued > ?)`,
		string(by), micros(tx.now), int64(id), int64(mail.ended()))
	return changed == 1, err
}

// ResumeBulk also has the job's bounces counted afresh, since a person has seen those so far.
func (s *Store) ResumeBulk(id ID) error {
	return s.change(func(tx *txn) error {
		mail, err := tx.bulkTotals(id)
		if err == nil {
			_, err = tx.exec(`UPDATE bulk_jobs SET paused_by = '', bounces_high = FALSE, gone_at_resume = ?, bounced_at_resume = ?
				WHERE id = ? AND paused_by <> ''`, int64(mail.Gone()), int64(mail.Bounced), int64(id))
		}
		return err
	})
}

// Gone counts the mail of a bulk job that a relay has taken.
func (t Totals) Gone() int { return t.Sent + t.Bounced }

func (t Totals) ended() int { return t.Sent + t.Failed + t.Canceled + t.Suppressed }

// bulkTotals includes what this transaction has counted.
func (tx *txn) bulkTotals(id ID) (Totals, error) {
	t, err := readTotals(tx.query(totalsQuery, id.String()))
	more := tx.tallies[tallyKey{scope: id.String()}]
	t.Sent, t.Failed, t.Bounced = t.Sent+more.Sent, t.Failed+more.Failed, t.Bounced+more.Bounced
	t.Canceled, t.Suppressed = t.Canceled+more.Canceled, t.Suppressed+more.Suppressed
	return t, err
}

// pauseIfBouncing pauses a job if too much of its mail has bounced. If the share is too high but too little has been
// sent to judge by, it sets bounces_high, which makes each claim of the job's mail check again.
func (tx *txn) pauseIfBouncing(id ID) (paused bool, err error) {
	var goneBefore, bouncedBefore int
	var wasHigh bool
	err = tx.query(`SELECT gone_at_resume, bounced_at_resume, bounces_high FROM bulk_jobs WHERE id = ?`, int64(id)).one(&goneBefore, &bouncedBefore, &wasHigh)
	if err != nil {
		return false, unlessNotFound(err)
	}
	mail, err := tx.bulkTotals(id)
	gone, bounced := mail.Gone()-goneBefore, mail.Bounced-bouncedBefore
	switch high := 100*bounced >= pausePercent*max(gone, enoughToPause); {
	case err != nil:
	case high && gone >= enoughToPause:
		return tx.pauseBulk(id, PausedByBounces, mail)
	case high != wasHigh:
		_, err = tx.exec(`UPDATE bulk_jobs SET bounces_high = ? WHERE id = ?`, high, int64(id))
	}
	return false, err
}

// A bulkState is what a claim must know of a job's bulk job.
type bulkState struct{ canceled, paused bool }

func (tx *txn) bulkStates(jobs []*JobRow) (map[ID]bulkState, error) {
	states := map[ID]bulkState{}
	for _, job := range jobs {
		if _, known := states[job.Bulk]; known || job.Bulk == 0 {
			continue
		}
		var state bulkState
		var high bool
		err := tx.query(`SELECT status = 'canceled', paused_by <> '', bounces_high FROM bulk_jobs WHERE id = ?`, int64(job.Bulk)).one(&state.canceled, &state.paused, &high)
		if high && !state.paused {
			state.paused, err = tx.pauseIfBouncing(job.Bulk)
		}
		if states[job.Bulk] = state; unlessNotFound(err) != nil {
			return nil, err
		}
	}
	return states, nil
}

// holdPausedBulk answers a demand that has found mail of a paused bulk job, with a claim of no jobs. A bulk job's mail
// has tracks of its own, which the dispatcher then leaves alone until a poll shows them resumed. Bulk mail from the
// first release shares a track with other mail, so it is moved out of the way here.
func (tx *txn) holdPausedBulk(d Demand, found []*JobRow, states map[ID]bulkState) (claim Claim, err error) {
	claim.SetApart, err = tx.setApart(found, func(job *JobRow) breaker.Group {
		if own := job.Stream().Group(); states[job.Bulk].paused && !own.Contains(job.Group) {
			return own
		}
		return job.Group
	})
	if claim.BulkPaused = true; len(claim.SetApart) > 0 {
		claim.Next = d.From
	}
	return claim, err
}

// inPausedBulk is true of the head h of a track that holds a paused job's mail alone.
const inPausedBulk = `length(h.pause_group) > 1 AND EXISTS
	(SELECT 1 FROM messages m CROSS JOIN bulk_jobs b WHERE m.id = h.id AND b.id = m.bulk_id AND b.paused_by <> '')`

// PausedByBounces returns the jobs that have paused themselves after a time, and when the last of them did.
func (s *Store) PausedByBounces(ctx context.Context, after time.Time) (jobs []BulkJob, last time.Time, err error) {
	jobs, err = s.bulkJobs(ctx, "", batchSize, `paused_by <> '' AND paused_by = ? AND paused_at > ?`, string(PausedByBounces), micros(after))
	if len(jobs) > 0 {
		last = slices.MaxFunc(jobs, func(a, b BulkJob) int { return a.PausedAt.Compare(b.PausedAt) }).PausedAt
	}
	return jobs, last, err
}
