package store

import (
	"context"
	"errors"
	"slices"
)

var (
	// ErrBulkLost means that a claimed job was canceled, is back in line, or is now another node's.
	ErrBulkLost = errors.New("the bulk job is no longer ours")
	// ErrBulkErasures means that an address was erased since a claim last read its erasures.
	ErrBulkErasures = errors.New("an address of the bulk job was erased")
)

// A BulkClaim is the right to run a job.
type BulkClaim struct {
	BulkJob
	Crashes  int // how many runs in a row the process did not live through, without progress
	token    int64
	erasures int
	erased   map[int64]bool
}

// setBulk changes a job if the claim still holds, and returns its count of erasures.
func (tx *txn) setBulk(c *BulkClaim, assignments string, args ...any) (erasures int, err error) {
	err = tx.query(`UPDATE bulk_jobs SET `+assignments+` WHERE id = ? AND token = ? AND status = 'running' RETURNING erasures`,
		slices.Concat(args, []any{int64(c.ID), c.token})...).one(&erasures)
	if errors.Is(err, ErrNotFound) {
		err = ErrBulkLost
	}
	return erasures, err
}

func (s *Store) setBulk(c *BulkClaim, assignments string, args ...any) error {
	return s.change(func(tx *txn) error {
		_, err := tx.setBulk(c, assignments, args...)
		return err
	})
}

// RenewBulk extends a claim's lease.
func (s *Store) RenewBulk(c *BulkClaim) error {
	return s.setBulk(c, `leased_until = ?`, micros(s.Now().Add(s.lease)))
}

// BeginBulk counts a crash in advance, since a process that dies cannot record one. Progress, RestBulk and ReleaseBulk
// take it back.
func (s *Store) BeginBulk(c *BulkClaim) error {
	return s.setBulk(c, `crashes = ?, waiting_for = ''`, int64(c.Crashes+1))
}

// RestBulk records that a job is only waiting, so that a crash from now on is not counted against it.
func (s *Store) RestBulk(c *BulkClaim) error { return s.setBulk(c, `crashes = 0`) }

// ReleaseBulk lets any node go on with a job at once.
func (s *Store) ReleaseBulk(c *BulkClaim) error {
	return s.setBulk(c, `token = 0, leased_until = 0, turn_at = ?, crashes = CASE WHEN crashes > ? THEN crashes - 1 ELSE crashes END`,
		micros(s.Now()), int64(c.Crashes))
}

// DelayBulk records what a job waits for, until its next checkpoint.
func (s *Store) DelayBulk(c *BulkClaim, wait BulkWait) error {
	return s.setBulk(c, `waiting_for = ?`, string(wait))
}

// CountBulk records how many rows a job has.
func (s *Store) CountBulk(c *BulkClaim, rows int) error {
	return s.setBulk(c, `row_count = ?, crashes = 0`, int64(rows))
}

// EndBulk makes a job done, or failed if there is a cause, and erases its file.
func (s *Store) EndBulk(ctx context.Context, c *BulkClaim, cause string) error {
	status := BulkDone
	if cause != "" {
		status = BulkFailed
	}
	if err := s.setBulk(c, `status = ?, cause = ?, waiting_for = '', file_id = 0, finished_at = ?`, string(status), storable(cause), micros(s.Now())); err != nil {
		return err
	}
	return s.eraseBulkFile(ctx, c.ID)
}

// Advance is the checkpoint of the rows up to lastRow. After any failure but ErrFull, ErrDiskFull, ErrDailyLimit or
// ErrBulkErasures the commit is in doubt, and only a new claim knows where the job stands.
func (c *BulkClaim) Advance(lastRow, queued int, rejected []Rejection) Checkpoint {
	return func(tx *txn) error {
		erasures, err := tx.setBulk(c, `last_row = ?, queued = queued + ?, rejected = rejected + ?, waiting_for = '', crashes = 0`,
			int64(lastRow), int64(queued), int64(len(rejected)))
		if err != nil {
			return err
		}
		if erasures != c.erasures {
			return ErrBulkErasures
		}
		for _, r := range rejected {
			tx.insert(`bulk_rejections (bulk_id, number, hash, address, cause)`,
				int64(c.ID), int64(r.Row), addressHash(r.Address), storable(r.Address), storable(r.Cause))
		}
		return nil
	}
}

// ReadErasures brings Erased up to date.
func (s *Store) ReadErasures(ctx context.Context, c *BulkClaim) error {
	c.erased = map[int64]bool{}
	found := s.query(ctx, `SELECT b.erasures, e.hash FROM bulk_jobs b JOIN bulk_erasures e ON e.bulk_id = b.id WHERE b.id = ?`, int64(c.ID))
	return found.each(func(scan scanner) error {
		var hash int64
		err := scan(&c.erasures, &hash)
		c.erased[hash] = true
		return err
	})
}

// Erased reports whether an address was erased after the job was stored.
func (c *BulkClaim) Erased(address string) bool {
	return len(c.erased) > 0 && c.erased[addressHash(address)]
}
