package store

import (
	"context"
	"time"
)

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
