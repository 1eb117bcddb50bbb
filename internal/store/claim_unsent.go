package store

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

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
		return tx.leaseJobs(jobs)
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
			if err := errors.Join(tx.leaseJobs(jobs), tx.query(`SELECT min(`+deadline.column+`) FROM jobs j WHERE `+where+` > ?`, cutoff).one(asTime(&next))); err != nil {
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

// ClaimOldest leases n jobs of mail, without payloads, to be dropped for n new ones of an app. It takes them from the
// app that would then hold the most. If that has too few, it takes the app's own, provided that it holds at least an
// equal share. It picks the least urgent and oldest, but none that is more urgent than priority or may have gone out.
// If it cannot find n, it leases none.
func (s *Store) ClaimOldest(app string, priority, n int) (jobs []*JobRow, err error) {
	err = s.change(func(tx *txn) error {
		holdings, err := readHoldings(tx.query)
		if err != nil {
			return err
		}
		largest, most := app, holdings[app].unsent+n
		for other, held := range holdings {
			if held.unsent > most {
				largest, most = other, held.unsent
			}
		}
		jobs, err = tx.oldest(largest, priority, n)
		if err == nil && jobs == nil && largest != app && holdings[app].unsent*len(holdings) >= totalUnsent(holdings) {
			jobs, err = tx.oldest(app, priority, n)
		}
		return errors.Join(err, tx.leaseJobs(jobs))
	})
	return jobs, err
}

func totalUnsent(holdings map[string]holding) (unsent int) {
	for _, held := range holdings {
		unsent += held.unsent
	}
	return unsent
}

// oldest returns an app's n least urgent and oldest jobs that may be dropped, or none if it has fewer.
func (tx *txn) oldest(app string, priority, n int) (jobs []*JobRow, err error) {
	heads, err := readHeads(tx.query, &Track{Lane: Mail, Owner: app})
	if err != nil {
		return nil, err
	}
	for _, head := range heads {
		if head.Priority < priority {
			continue
		}
		oldest, err := tx.freeJobs(0, onTrack+` AND NOT j.maybe_sent`, `j.due_at, j.id`, n, head.args()...)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, oldest...)
	}
	if len(jobs) < n {
		return nil, nil
	}
	slices.SortFunc(jobs, func(a, b *JobRow) int {
		return cmp.Or(b.Priority-a.Priority, a.DueAt.Compare(b.DueAt), cmp.Compare(a.ID, b.ID))
	})
	return jobs[:n], nil
}
