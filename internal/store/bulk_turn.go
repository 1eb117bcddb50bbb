package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// restAfterWait is how long a job lets others go first after a turn in which it had to wait. Each turn starts with
// reading the file, so turns that achieve nothing should be rare.
const restAfterWait = 30 * time.Second

// A bulkTurn is an app's next job, which nobody is running.
type bulkTurn struct {
	id          ID
	owner       string
	since       time.Time // from when it has been in line
	leasedUntil int64
	crashes     int
}

// nextBulkTurn returns the job that has been in line longest, or nil. Each app that is not busy offers one: its running
// job, or else its oldest waiting one, where those that are scheduled for after now come last.
func (s *Store) nextBulkTurn(query queryFunc, now time.Time, leasesEndedBy int64, busy []string) (*bulkTurn, error) {
	open, err := collect(query(`SELECT id, owner, created_at, turn_at, waiting_for, leased_until, crashes FROM bulk_jobs
		WHERE status IN ('running', 'waiting') AND paused_by = '' ORDER BY status, CASE WHEN scheduled_at > ? THEN scheduled_at ELSE 0 END, id`, micros(now)),
		func(scan scanner, t *bulkTurn) error {
			var lastTurn time.Time
			var wait BulkWait
			err := scan((*int64)(&t.id), &t.owner, asTime(&t.since), asTime(&lastTurn), &wait, &t.leasedUntil, &t.crashes)
			if t.since = later(t.since, lastTurn); wait != "" {
				t.since = t.since.Add(restAfterWait)
			}
			return err
		})
	var next *bulkTurn
	offered := map[string]bool{}
	for i, t := range open {
		free := !offered[t.owner] && !slices.Contains(busy, t.owner) && (!s.Shared() || t.leasedUntil <= leasesEndedBy)
		if offered[t.owner] = true; free && (next == nil || cmp.Or(t.since.Compare(next.since), cmp.Compare(t.id, next.id)) < 0) {
			next = &open[i]
		}
	}
	return next, err
}

func (s *Store) readBulkTurn(ctx context.Context, busy []string) (*bulkTurn, error) {
	now := s.Now()
	return s.nextBulkTurn(s.queryWith(ctx), now, micros(now), busy)
}

// ClaimBulk leases the job whose turn it is, or returns nil. Busy apps are those whose jobs this node is running.
func (s *Store) ClaimBulk(ctx context.Context, busy ...string) (claim *BulkClaim, err error) {
	// Looking first spares an idle node a commit each time that it asks.
	if next, err := s.readBulkTurn(ctx, busy); next == nil || err != nil {
		return nil, err
	}
	err = s.change(func(tx *txn) error {
		claim = nil
		if err := tx.query(`SELECT value FROM registers WHERE name = 'bulk' {lock}`).one(new(int64)); err != nil {
			return err
		}
		next, err := s.nextBulkTurn(tx.query, tx.now, tx.leasesEndedBy(), busy)
		if next == nil || err != nil {
			return err
		}
		token := randomToken()
		return tx.query(`UPDATE bulk_jobs SET status = 'running', token = ?, leased_until = ?
			WHERE id = ? AND status || '' IN ('running', 'waiting') AND paused_by = '' AND leased_until = ? RETURNING `+bulkColumns,
			token, tx.leaseEnd(), int64(next.id), next.leasedUntil).each(func(scan scanner) error {
			claim = &BulkClaim{Crashes: next.crashes, token: token}
			return scanBulk(scan, &claim.BulkJob)
		})
	})
	if err != nil {
		return nil, err
	}
	return claim, nil
}

// PassBulk ends a job's turn if another app's job awaits one. It then returns ErrBulkLost.
func (s *Store) PassBulk(ctx context.Context, c *BulkClaim, busy ...string) error {
	if next, err := s.readBulkTurn(ctx, busy); next == nil || err != nil || next.since.After(s.Now()) {
		return err
	}
	return cmp.Or(s.setBulk(c, `token = 0, leased_until = 0, crashes = 0, turn_at = ?`, micros(s.Now())), ErrBulkLost)
}

// YieldBulk puts a job whose mail is scheduled back in line, if its app has one that is more pressing. It then returns
// ErrBulkLost.
func (s *Store) YieldBulk(ctx context.Context, c *BulkClaim, scheduledAt time.Time) error {
	err := s.query(ctx, `SELECT id FROM bulk_jobs WHERE status = 'waiting' AND paused_by = '' AND owner = ? AND scheduled_at < ? LIMIT 1`,
		c.Owner, micros(scheduledAt)).one(new(int64))
	if err != nil {
		return unlessNotFound(err)
	}
	err = s.setBulk(c, `status = 'waiting', scheduled_at = ?, token = 0, leased_until = 0, crashes = 0`, micros(scheduledAt))
	return cmp.Or(err, ErrBulkLost)
}

// CheckBulk returns ErrBulkLost if a claim no longer holds. It writes nothing.
func (s *Store) CheckBulk(ctx context.Context, c *BulkClaim) error {
	held, err := s.query(ctx, `SELECT id FROM bulk_jobs WHERE id = ? AND token = ? AND status = 'running'`, int64(c.ID), c.token).ids()
	if err == nil && held == nil {
		return ErrBulkLost
	}
	return err
}
