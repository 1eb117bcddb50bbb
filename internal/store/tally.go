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

// A tallyKey names a row of counts. Its scope is a lane, NoRelay or a bulk job's id, or else empty for an app's mail. Minute 0 is
// what the scope holds now. Any other is what happened in that minute, or for an app in the hour that starts with it.
type tallyKey struct {
	scope  string
	minute int64
	owner  string
}

type tally struct {
	Totals
	accepted, unsentBytes int
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func hourOf(t time.Time) int64 { return minuteOf(t) / 60 * 60 }

func (tx *txn) count(key tallyKey, job *JobRow, status Status, change int) {
	if key.scope == "" && job.Lane != Mail {
		return
	}
	t := tx.tallies[key]
	switch status {
	case accepted:
		t.accepted += change
	case unsent:
		if t.Unsent += change; key.scope == "" {
			t.unsentBytes += change * job.ownSize
		}
	case Sent:
		t.Sent += change
	case Failed:
		t.Failed += change
	case Canceled:
		t.Canceled += change
	case Suppressed:
		t.Suppressed += change
	case Bounced:
		t.Bounced += change
	case Complained:
		t.Complained += change
	}
	tx.tallies[key] = t
}

// countHeld changes how many messages of a status a job's lane and app hold.
func (tx *txn) countHeld(job *JobRow, status Status, change int) {
	tx.count(tallyKey{scope: string(job.Lane)}, job, status, change)
	tx.count(tallyKey{owner: job.Owner}, job, status, change)
}

func (tx *txn) countInBulk(job *JobRow, status Status, change int) {
	if job.Bulk != 0 {
		tx.count(tallyKey{scope: job.Bulk.String()}, job, status, change)
	}
}

func (tx *txn) thisHour(app string) tallyKey { return tallyKey{minute: hourOf(tx.now), owner: app} }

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

func (tx *txn) countFinished(job *JobRow, status Status, reason Reason) {
	tx.countHeld(job, unsent, -1)
	tx.countEnding(job, status, reason, 1)
	if reason == ReasonBounced { // which was counted when it was reported
		status = Sent
	}
	tx.countHappened(job, status)
}

// countEnding changes how much mail stands at a result, in its bulk job too.
func (tx *txn) countEnding(job *JobRow, status Status, reason Reason, change int) {
	tx.countHeld(job, status, change)
	tx.countInBulk(job, status, change)
	if last := LastEvent(status, reason); last == Bounced || last == Complained {
		tx.countInBulk(job, last, change)
	}
}

// countHappened adds to the current minute and hour, from which nothing is ever taken back.
func (tx *txn) countHappened(job *JobRow, status Status) {
	tx.count(tallyKey{scope: string(job.Lane), minute: minuteOf(tx.now)}, job, status, 1)
	tx.count(tx.thisHour(job.Owner), job, status, 1)
	if job.Route == NoRelay {
		tx.count(tallyKey{scope: NoRelay, minute: minuteOf(tx.now)}, job, status, 1)
	}
}

// writeTallies goes last and in one order, so that nodes on one shard hold its rows briefly and cannot deadlock.
func (tx *txn) writeTallies() {
	shard := (2*int64(tx.store.ids.node) + int64(tx.writer)) % tallyShards
	for _, key := range slices.SortedFunc(maps.Keys(tx.tallies), func(a, b tallyKey) int {
		return cmp.Or(strings.Compare(a.scope, b.scope), cmp.Compare(a.minute, b.minute), strings.Compare(a.owner, b.owner))
	}) {
		t := tx.tallies[key]
		tx.upsert(`tallies (scope, minute, owner, shard, accepted, unsent, unsent_bytes, sent, failed, canceled, suppressed, bounced, complained)`,
			`ON CONFLICT (scope, minute, owner, shard) DO UPDATE SET accepted = tallies.accepted + excluded.accepted,
				unsent = tallies.unsent + excluded.unsent, unsent_bytes = tallies.unsent_bytes + excluded.unsent_bytes,
				sent = tallies.sent + excluded.sent, failed = tallies.failed + excluded.failed,
				canceled = tallies.canceled + excluded.canceled, suppressed = tallies.suppressed + excluded.suppressed,
				bounced = tallies.bounced + excluded.bounced, complained = tallies.complained + excluded.complained`,
			key.scope, key.minute, key.owner, shard,
			int64(t.accepted), int64(t.Unsent), int64(t.unsentBytes), int64(t.Sent), int64(t.Failed), int64(t.Canceled), int64(t.Suppressed),
			int64(t.Bounced), int64(t.Complained))
	}
}

// Totals count messages by what has become of them.
type Totals struct {
	Unsent, Sent, Failed, Canceled, Suppressed int
	// Of a bulk job, these are part of Failed and of Sent. Of a Period, they are reports on mail that was sent before.
	Bounced, Complained int
}

// totalsColumns add up the shards, for scanTotals.
const totalsColumns = `sum(unsent), sum(sent), sum(failed), sum(canceled), sum(suppressed), sum(bounced), sum(complained)`

func scanTotals(scan scanner, t *Totals, more ...any) error {
	return scan(append([]any{&t.Unsent, &t.Sent, &t.Failed, &t.Canceled, &t.Suppressed, &t.Bounced, &t.Complained}, more...)...)
}

// The cast keeps SQLite from planning the query anew for each scope, in case the index of the apps' rows would do.
const totalsQuery = `SELECT ` + totalsColumns + ` FROM tallies WHERE scope = CAST(? AS TEXT) AND minute = 0 GROUP BY minute`

func readTotals(found rows) (totals Totals, err error) {
	err = found.each(func(scan scanner) error { return scanTotals(scan, &totals) })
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
	found := s.query(ctx, `SELECT `+totalsColumns+`, (minute - ?) / ? FROM tallies WHERE scope = ? AND minute >= ? GROUP BY 8`,
		minuteOf(first), int64(length/time.Minute), string(lane), minuteOf(first))
	return periods, found.each(func(scan scanner) error {
		var totals Totals
		var i int
		err := scanTotals(scan, &totals, &i)
		if err == nil && i < n {
			periods[i].Totals = totals
		}
		return err
	})
}

// RelayedSince counts the mail that relays have taken from the minute of a time on. Test mail for nobody is sent too,
// but says nothing of whether mail gets out.
func (s *Store) RelayedSince(ctx context.Context, since time.Time) (count int, err error) {
	err = s.query(ctx, `SELECT coalesce(sum(CASE WHEN scope = ? THEN sent ELSE -sent END), 0) FROM tallies WHERE scope IN (?, ?) AND minute >= ?`,
		string(Mail), string(Mail), NoRelay, minuteOf(since)).one(&count)
	return count, err
}

// Backlog tells a lane's unsent jobs apart.
type Backlog struct {
	Totals
	Scheduled int       // of Unsent, those that have never been due
	OldestDue time.Time // zero if all are scheduled, or of paused apps
	Pause     Pause
}

// Backlog reads from indexes, but for the jobs of paused apps that are older than all others.
func (s *Store) Backlog(ctx context.Context, lane Lane) (b Backlog, err error) {
	if b.Totals, err = s.Totals(ctx, lane); err != nil {
		return b, err
	}
	// Appending to the lane keeps both databases off the index that starts with it.
	now := micros(s.Now())
	err = s.query(ctx, `SELECT (SELECT count(*) FROM jobs WHERE first_due_at > ? AND lane || '' = ?),
		(SELECT first_due_at FROM jobs WHERE first_due_at <= ? AND lane || '' = ?
			AND owner NOT IN (SELECT name FROM apps WHERE paused) ORDER BY first_due_at LIMIT 1),
		(SELECT value FROM registers WHERE name = 'paused')`,
		now, string(lane), now, string(lane)).one(&b.Scheduled, asTime(&b.OldestDue), &b.Pause)
	return b, err
}
