package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"mailq/internal/breaker"
)

// A Demand asks for the first due jobs of a track.
type Demand struct {
	Track
	From time.Time // no free job of the track is due earlier, so the search starts here
	Jobs int
	Rate Rate
	// Probe, if set, asks for one due job alone: the newest of those for which it returns least. That job moves to the
	// head of its track, so that the next probe is another.
	Probe func(*JobRow) (doubts int)
	// Regroup, if set, says which group's track a job belongs in. Those of another are moved there, not claimed.
	Regroup func(*JobRow) breaker.Group
}

// A Claim is jobs that the caller now holds, and must settle.
type Claim struct {
	Jobs     []*JobRow
	Next     time.Time     // when there may be more to claim; zero if there is nothing
	RateWait time.Duration // until the rate limit next lets a job go
	SetApart []*JobRow     // moved to other tracks, and not held
}

// Claim leases due jobs.
func (s *Store) Claim(d Demand) (claim Claim, err error) {
	err = s.change(func(tx *txn) (err error) {
		claim, err = tx.claim(d)
		return err
	})
	for _, job := range claim.Jobs {
		job.Payload = decompress(nil, job.Payload)
	}
	return claim, err
}

const onTrack = `j.lane = ? AND j.route = ? AND j.priority = ? AND j.pause_group = ?`

func (t Track) args(more ...any) []any {
	return append([]any{string(t.Lane), t.Route, int64(t.Priority), string(t.Group)}, more...)
}

func (tx *txn) claim(d Demand) (claim Claim, err error) {
	due := onTrack + ` AND j.due_at BETWEEN ? AND ?`
	if d.Lane == Mail {
		due += ` AND (SELECT value FROM registers WHERE name = 'paused') = 0`
	}
	order := `j.due_at, j.id`
	if d.Probe != nil {
		order, d.Jobs = `j.due_at DESC, j.id DESC`, 1
	}
	first := func(n, maxPayload int) ([]*JobRow, error) {
		return tx.freeJobs(maxPayload, due, order, n, d.args(micros(d.From), micros(tx.now))...)
	}
	found, err := first(d.Jobs, MaxInline)
	if err != nil {
		return claim, err
	}
	if slices.ContainsFunc(found, d.isDoubtful) {
		// There are often many more where that came from.
		if found, err = first(setApartAtOnce, -1); err != nil {
			return claim, err
		}
		if claim.SetApart, err = tx.setApart(found, d.regrouping(found)); err != nil || len(claim.SetApart) > 0 || d.Probe == nil || len(found) == 0 {
			claim.Next = d.From
			return claim, err
		}
		found = []*JobRow{slices.MinFunc(found, func(a, b *JobRow) int { return d.Probe(a) - d.Probe(b) })}
	}
	if claim.Jobs, claim.RateWait, err = tx.ration(found, d.Rate); err != nil {
		return claim, err
	}
	switch {
	case d.Probe != nil && len(found) > 0:
		claim.Next, err = tx.moveToHead(found[0])
	case len(claim.Jobs) < len(found):
		claim.Next = found[len(claim.Jobs)].DueAt
	case len(found) == d.Jobs:
		claim.Next = found[len(found)-1].DueAt
	default:
		err = tx.query(`SELECT min(j.due_at) FROM jobs j WHERE `+onTrack+` AND j.due_at > ?`, d.args(micros(tx.now))...).one(asTime(&claim.Next))
	}
	if err != nil {
		return claim, err
	}
	if claim.Jobs, err = tx.withoutCanceledBulk(claim.Jobs); err != nil {
		return claim, err
	}
	return claim, tx.take(claim.Jobs)
}

// freeJobs locks the first jobs that meet a condition and that nobody holds.
// The cast keeps SQLite from planning the query anew for each limit.
func (tx *txn) freeJobs(maxPayload int, condition, order string, limit int, args ...any) ([]*JobRow, error) {
	found := tx.query(`
		SELECT j.id, j.lane, j.route, j.priority, j.pause_group, j.domain, j.due_at, j.first_due_at, j.expires_at, j.maybe_sent,
			`+crashesSoFar+`, j.crashes_alone,
			m.owner, m.bulk_id, m.created_at, m.scheduled_at, m.recipients, m.summary, m.size,
			CASE WHEN m.size - m.shared_size <= ? THEN (SELECT payload FROM payloads p WHERE p.id = j.id) END,
			coalesce(r.status, 'queued'), r.history
		FROM jobs j CROSS JOIN messages m LEFT JOIN results r ON r.id = j.id
		WHERE m.id = j.id AND `+condition+` AND j.leased_until <= ?
		ORDER BY `+order+` LIMIT CAST(? AS BIGINT) {lock_free_jobs}`,
		slices.Concat([]any{int64(maxPayload)}, args, []any{tx.leasesEndedBy(), int64(limit)})...)
	return collect(found, func(scan scanner, into **JobRow) error {
		var j JobRow
		var scheduled time.Time
		var recipients string
		err := scan((*int64)(&j.ID), (*string)(&j.Lane), &j.Route, &j.Priority, (*string)(&j.Group), &j.Domain,
			asTime(&j.DueAt), asTime(&j.FirstDueAt), asTime(&j.ExpiresAt), &j.MaybeSent, &j.Crashes, &j.CrashesAlone,
			&j.Owner, (*int64)(&j.Bulk), asTime(&j.Date), asTime(&scheduled), &recipients, &j.Summary, &j.Size,
			&j.Payload, (*string)(&j.Status), &j.History)
		j.Date, j.Recipients = later(j.Date, scheduled), lines(recipients)
		*into = &j
		return err
	})
}

// ClaimThese leases those of some jobs that nobody holds, due or not, without payloads.
func (s *Store) ClaimThese(ids []ID) (jobs []*JobRow, err error) {
	err = s.change(func(tx *txn) error {
		jobs = nil
		for chunk := range slices.Chunk(ids, maxRows) {
			free, err := tx.freeJobs(0, `j.id IN `+placeholders(len(chunk)), `j.id`, len(chunk), idArgs(chunk)...)
			if err != nil {
				return err
			}
			jobs = append(jobs, free...)
		}
		return tx.take(jobs)
	})
	return jobs, err
}

// ClaimOverdue leases jobs of any lane that are older than maxAge or past their own limit, without payloads.
func (s *Store) ClaimOverdue(maxAge time.Duration) (claim Claim, err error) {
	const limit = 200
	err = s.change(func(tx *txn) error {
		claim = Claim{}
		for _, deadline := range []struct {
			column string
			grace  time.Duration
		}{{"j.first_due_at", maxAge}, {"j.expires_at", 0}} {
			cutoff, where := micros(tx.now.Add(-deadline.grace)), deadline.column+` > 0 AND `+deadline.column
			jobs, err := tx.freeJobs(0, where+` <= ?`, deadline.column, limit, cutoff)
			if err != nil {
				return err
			}
			var next time.Time
			if err := errors.Join(tx.take(jobs), tx.query(`SELECT min(`+deadline.column+`) FROM jobs j WHERE `+where+` > ?`, cutoff).one(asTime(&next))); err != nil {
				return err
			}
			if len(jobs) == limit {
				next = tx.now.Add(-deadline.grace)
			}
			if !next.IsZero() && (claim.Next.IsZero() || next.Add(deadline.grace).Before(claim.Next)) {
				claim.Next = next.Add(deadline.grace)
			}
			claim.Jobs = append(claim.Jobs, jobs...)
		}
		return nil
	})
	return claim, err
}

// ClaimOldest leases a lane's n least urgent, oldest jobs, none more urgent than priority and none that may
// have gone out, without payloads. If there are fewer, it leases none.
func (s *Store) ClaimOldest(lane Lane, priority, n int) (jobs []*JobRow, err error) {
	err = s.change(func(tx *txn) error {
		jobs = nil
		heads, err := readHeads(tx.query)
		if err != nil {
			return err
		}
		for _, head := range heads {
			if head.Lane != lane || head.Priority < priority {
				continue
			}
			oldest, err := tx.freeJobs(0, onTrack+` AND NOT j.maybe_sent`, `j.due_at, j.id`, n, head.args()...)
			if err != nil {
				return err
			}
			jobs = append(jobs, oldest...)
		}
		if len(jobs) < n {
			jobs = nil
			return nil
		}
		slices.SortFunc(jobs, func(a, b *JobRow) int {
			return cmp.Or(b.Priority-a.Priority, a.DueAt.Compare(b.DueAt), cmp.Compare(a.ID, b.ID))
		})
		jobs = jobs[:n]
		return tx.take(jobs)
	})
	return jobs, err
}
