package store

import (
	"context"
	"slices"
	"time"
)

// keepUsage is how far back Usage can look.
const keepUsage = 400 * 24 * time.Hour

// AppTotals count the mail that an app holds now.
type AppTotals struct {
	Pending   int // due, being sent, or backing off
	Scheduled int
	Sent      int // as far back as history is kept
	Failed    int // dead letters
}

// AppTotals leaves out the apps that have never had mail.
func (s *Store) AppTotals(ctx context.Context) (map[string]AppTotals, error) {
	apps := map[string]AppTotals{}
	found := s.query(ctx, `SELECT owner, sum(unsent), sum(sent), sum(failed) FROM tallies WHERE scope = '' AND minute = 0 GROUP BY owner`)
	err := found.each(func(scan scanner) error {
		var app string
		var t AppTotals
		err := scan(&app, &t.Pending, &t.Sent, &t.Failed)
		apps[app] = t
		return err
	})
	if err != nil {
		return nil, err
	}
	// Appending keeps both databases on the index of first_due_at.
	found = s.query(ctx, `SELECT owner || '', count(*) FROM jobs WHERE first_due_at > ? AND lane || '' = ? GROUP BY 1`, micros(s.Now()), string(Mail))
	return apps, found.each(func(scan scanner) error {
		var app string
		var scheduled int
		err := scan(&app, &scheduled)
		t := apps[app]
		t.Pending, t.Scheduled = max(t.Pending-scheduled, 0), scheduled
		apps[app] = t
		return err
	})
}

// AppActivity returns what some apps sent and failed to send in each of the last n hours, the current one last.
func (s *Store) AppActivity(ctx context.Context, apps []string, n int) (map[string][]Period, error) {
	first, series := hourOf(s.Now())-60*int64(n-1), map[string][]Period{}
	for chunk := range slices.Chunk(apps, 500) {
		args := []any{first, first + 60*int64(n-1)}
		for _, app := range chunk {
			app = storable(app)
			args, series[app] = append(args, app), make([]Period, n)
			for i := range n {
				series[app][i].Start = time.Unix((first+60*int64(i))*60, 0).UTC()
			}
		}
		found := s.query(ctx, `SELECT `+totalsColumns+`, owner, minute FROM tallies
			WHERE scope = '' AND minute BETWEEN ? AND ? AND owner IN `+placeholders(len(chunk))+` GROUP BY owner, minute`, args...)
		err := found.each(func(scan scanner) error {
			var app string
			var minute int64
			var totals Totals
			if err := scanTotals(scan, &totals, &app, &minute); err != nil {
				return err
			}
			series[app][(minute-first)/60].Totals = totals
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return series, nil
}

// A Day is what happened to an app's mail between two midnights, UTC.
type Day struct {
	Start                                       time.Time
	Accepted, Sent, Failed, Bounced, Complained int
}

// ofOneApp picks an app's hours, from one minute to just before another.
const ofOneApp = `scope = '' AND owner = ? AND minute >= ? AND minute < ?`

const day = 24 * time.Hour

// Usage returns every day from that of since to that of until, in order, but none past today or before keepUsage.
func (s *Store) Usage(ctx context.Context, app string, since, until time.Time) ([]Day, error) {
	now := s.Now()
	if until.IsZero() || until.After(now) {
		until = now
	}
	first, days := later(since, now.Add(-keepUsage)).UTC().Truncate(day), []Day{}
	for start := first; !start.After(until); start = start.Add(day) {
		days = append(days, Day{Start: start})
	}
	found := s.query(ctx, `SELECT minute, accepted, sent, failed, bounced, complained FROM tallies WHERE `+ofOneApp,
		storable(app), minuteOf(first), minuteOf(first.Add(time.Duration(len(days))*day)))
	return days, found.each(func(scan scanner) error {
		var minute int64
		var t tally
		if err := scan(&minute, &t.accepted, &t.Sent, &t.Failed, &t.Bounced, &t.Complained); err != nil {
			return err
		}
		d := &days[time.Unix(minute*60, 0).Sub(first)/day]
		d.Accepted, d.Sent, d.Failed = d.Accepted+t.accepted, d.Sent+t.Sent, d.Failed+t.Failed
		d.Bounced, d.Complained = d.Bounced+t.Bounced, d.Complained+t.Complained
		return nil
	})
}

func (s *Store) sweepAppBookkeeping(now time.Time) error {
	return s.change(func(tx *txn) error {
		if _, err := tx.exec(`DELETE FROM tallies WHERE scope = '' AND minute BETWEEN 1 AND ?`, hourOf(now.Add(-keepUsage-day))); err != nil {
			return err
		}
		_, err := tx.exec(`DELETE FROM registers WHERE name LIKE ? AND value < ?`, appRegister+"%", micros(now.Add(-time.Hour)))
		return err
	})
}
