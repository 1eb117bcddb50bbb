package store

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const defaultLease = 15 * time.Second

func randomToken() int64 { return rand.Int64() }

// tokenFor gives each job of a claim a token of its own, in a way that one UPDATE can compute for all of them.
func tokenFor(secret int64, id ID) int64 { return secret - int64(id) }

// Lease is how long a claim or renewal holds. Zero means until this process ends.
func (s *Store) Lease() time.Duration { return s.lease }

func (tx *txn) leaseEnd() int64 {
	if tx.store.lease == 0 {
		return math.MaxInt64
	}
	return micros(tx.now.Add(tx.store.lease))
}

// leasesEndedBy is the latest leased_until of a job that may be claimed. After an outage, the other nodes
// get one lease's time to renew what they hold.
func (tx *txn) leasesEndedBy() int64 {
	if time.Since(later(tx.connectedAt, *tx.store.stalledAt.Load())) < tx.store.lease {
		return 0
	}
	return micros(tx.now)
}

// isFree is the condition for a job that may be claimed. Its arguments are leasesEndedBy and the time. A lease without
// a token is never renewed, so it gets no grace after an outage.
const isFree = `(leased_until <= ? OR token = 0 AND leased_until <= ?)`

// noteStall is called when the database has answered. A very slow answer counts as an outage, since other nodes could
// not renew their leases either.
func (s *Store) noteStall(asked time.Time) {
	if now := time.Now(); now.Sub(asked) > max(s.lease/2, 100*time.Millisecond) {
		s.stalledAt.Store(&now)
	}
}

// crashesSoFar is an expression for a job's crashes. A token that is still in the row means that the last claim never
// ended, so a crash is counted without a write of its own.
const crashesSoFar = `crashes + CASE WHEN token = 0 THEN 0 ELSE 1 END`

// leaseJobs leases jobs that this transaction has locked. It marks them as maybe sent until their outcome says
// otherwise, since the process may die at any point.
func (tx *txn) leaseJobs(jobs []*JobRow) error {
	secret := randomToken()
	for chunk := range slices.Chunk(jobs, maxRows) {
		args := []any{secret, tx.leaseEnd()}
		for _, job := range chunk {
			job.token = tokenFor(secret, job.ID)
			args = append(args, int64(job.ID))
		}
		if _, err := tx.exec(`UPDATE {or_abort} jobs SET token = ? - id, leased_until = ?, maybe_sent = TRUE, crashes = `+crashesSoFar+`
			WHERE id IN `+placeholders(len(chunk)), args...); err != nil {
			return err
		}
	}
	return nil
}

// CountCrashes stores what the next claim is to find, should this one never end.
func (s *Store) CountCrashes(job *JobRow, crashes, alone int) error {
	_, err := s.exec(`UPDATE jobs SET crashes = ?, crashes_alone = ? WHERE id = ? AND token = ?`, int64(crashes), int64(alone), int64(job.ID), job.token)
	return err
}

// Renew extends the leases that no other claim has replaced, and says which those are.
func (s *Store) Renew(jobs []*JobRow) (held map[*JobRow]bool, err error) {
	err = s.change(func(tx *txn) (err error) {
		held, err = tx.whileHeld(jobs, `UPDATE jobs SET leased_until = ?`, tx.leaseEnd())
		return err
	})
	return held, err
}

// whileHeld applies a statement to the jobs whose tokens are still ours, and says which those are.
func (tx *txn) whileHeld(jobs []*JobRow, statement string, args ...any) (map[*JobRow]bool, error) {
	held := make(map[*JobRow]bool, len(jobs))
	if !tx.store.Shared() { // a statement for each costs SQLite less than the temporary tables behind IN and RETURNING
		statement += ` WHERE id = ? AND token = ?`
		for _, job := range jobs {
			changed, err := tx.exec(statement, append(args, int64(job.ID), job.token)...)
			if held[job] = changed == 1; err != nil {
				return nil, err
			}
		}
		return held, nil
	}
	for chunk := range slices.Chunk(jobs, maxRows) {
		all := slices.Clone(args)
		for _, job := range chunk {
			all = append(all, int64(job.ID))
		}
		for _, job := range chunk {
			all = append(all, job.token)
		}
		list := placeholders(len(chunk))
		found := tx.query(statement+` WHERE id IN `+list+` AND token IN `+list+` RETURNING token`, all...)
		tokens, err := collect(found, scanValue[int64])
		if err != nil {
			return nil, err
		}
		for _, job := range chunk {
			held[job] = slices.Contains(tokens, job.token)
		}
	}
	return held, nil
}
