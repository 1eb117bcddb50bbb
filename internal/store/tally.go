package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// unsent counts every job, whatever it waits for.
	unsent   Status = "unsent"
	accepted Status = "accepted"
)

const tallyShards = 64

// A tally is one count. Its scope is a lane, or a bulk job's id.
type tally struct {
	scope  string
	minute int64
	status Status
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func (tx *txn) count(scope string, status Status, change int) {
	tx.tallies[tally{scope: scope, status: status}] += change
}

// countHeld changes how many messages of a status a job's lane and app hold.
func (tx *txn) countHeld(job *JobRow, status Status, change int) {
	tx.count(string(job.Lane), status, change)
	tx.countForApp(0, job, status, change)
}

// countedColumns, in a statement on the table jobs or results, is what the counts need to know of a message.
func countedColumns(table string) string {
	of := func(column string) string {
		return `(SELECT ` + column + ` FROM messages m WHERE m.id = ` + table + `.id)`
	}
	return `id, lane, ` + of(`m.owner`) + `, ` + of(`bulk_id`) + `, ` + of(`size - shared_size`) + `, maybe_sent`
}

func scanCounted(scan scanner, j *JobRow, more ...any) error {
	return scan(append([]any{(*int64)(&j.ID), &j.Lane, &j.Owner, (*int64)(&j.Bulk), &j.ownSize, &j.MaybeSent}, more...)...)
}

func (tx *txn) countFinished(job *JobRow, status Status) {
	tx.countHeld(job, unsent, -1)
	tx.countHeld(job, status, 1)
	tx.tallies[tally{string(job.Lane), minuteOf(tx.now), status}]++
	tx.countForApp(hourOf(tx.now), job, status, 1)
	if job.Bulk != 0 {
		tx.count(job.Bulk.String(), status, 1)
	}
}

// writeTallies goes last and in one order, so that nodes on one shard hold its rows briefly and cannot deadlock.
func (tx *txn) writeTallies() {
	shard := (2*int64(tx.store.ids.node) + int64(tx.writer)) % tallyShards
	for _, t := range slices.SortedFunc(maps.Keys(tx.tallies), func(a, b tally) int {
		return cmp.Or(strings.Compare(a.scope, b.scope), cmp.Compare(a.minute, b.minute), cmp.Compare(a.status, b.status))
	}) {
		tx.upsert(`tallies (scope, minute, status, shard, amount)`,
			`ON CONFLICT (scope, minute, status, shard) DO UPDATE SET amount = tallies.amount + excluded.amount`,
			t.scope, t.minute, string(t.status), shard, int64(tx.tallies[t]))
	}
	tx.writeAppTallies(shard)
}

// Totals count messages by what has become of them.
type Totals struct {
	Unsent, Sent, Failed, Canceled, Suppressed int
}

func (t *Totals) add(status Status, n int) {
	switch status {
	case unsent:
		t.Unsent += n
	case Sent:
		t.Sent += n
	case Failed:
		t.Failed += n
	case Canceled:
		t.Canceled += n
	case Suppressed:
		t.Suppressed += n
	}
}

const totalsQuery = `SELECT status, amount FROM tallies WHERE scope = ? AND minute = 0`

func readTotals(found rows) (totals Totals, err error) {
	err = found.each(func(scan scanner) error {
		var status string
		var n int
		err := scan(&status, &n)
		totals.add(Status(status), n)
		return err
	})
	return totals, err
}

// Totals counts the messages that a lane holds now.
func (s *Store) Totals(ctx context.Context, lane Lane) (Totals, error) {
	return readTotals(s.query(ctx, totalsQuery, storable(string(lane))))
}

// keepActivity is how far back Activity can look.
const keepActivity = 25 * time.Hour

// A Period is what finished in a stretch of time.
type Period struct {
	Start time.Time
	Totals
}

// Activity returns the last n periods of a whole number of minutes each, the current one last.
func (s *Store) Activity(ctx context.Context, lane Lane, length time.Duration, n int) ([]Period, error) {
	periods := make([]Period, n)
	first := s.Now().Truncate(length).Add(-time.Duration(n-1) * length)
	for i := range periods {
		periods[i].Start = first.Add(time.Duration(i) * length)
	}
	found := s.query(ctx, `SELECT minute, status, amount FROM tallies WHERE scope = ? AND minute >= ?`, string(lane), minuteOf(first))
	return periods, found.each(func(scan scanner) error {
		var minute int64
		var status Status
		var total int
		err := scan(&minute, &status, &total)
		if i := int(time.Unix(minute*60, 0).Sub(first) / length); err == nil && i < n {
			periods[i].add(status, total)
		}
		return err
	})
}

// Backlog tells a lane's unsent jobs apart.
type Backlog struct {
	Totals
	Scheduled int       // of Unsent, those that have never been due
	OldestDue time.Time // zero if all are scheduled
	Pause     Pause
}

// Backlog reads from indexes only.
func (s *Store) Backlog(ctx context.Context, lane Lane) (b Backlog, err error) {
	if b.Totals, err = s.Totals(ctx, lane); err != nil {
		return b, err
	}
	// Appending to the lane keeps both databases off the index that starts with it.
	now := micros(s.Now())
	err = s.query(ctx, `SELECT (SELECT count(*) FROM jobs WHERE first_due_at > ? AND lane || '' = ?),
		(SELECT first_due_at FROM jobs WHERE first_due_at <= ? AND lane || '' = ? ORDER BY first_due_at LIMIT 1),
		(SELECT value FROM registers WHERE name = 'paused')`,
		now, string(lane), now, string(lane)).one(&b.Scheduled, asTime(&b.OldestDue), &b.Pause)
	return b, err
}
