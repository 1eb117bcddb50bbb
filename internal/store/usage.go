package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// KeepUsage is how far back Usage can look.
const KeepUsage = 400 * 24 * time.Hour

// An appHour names a row of app_tallies. Hour 0 is what the app holds now.
type appHour struct {
	hour  int64
	owner string
}

type appTally struct{ accepted, unsent, unsentBytes, sent, failed int }

func hourOf(t time.Time) int64 { return t.Unix() / 3600 }

func (t *appTally) add(job *JobRow, status Status, change int) {
	switch status {
	case accepted:
		t.accepted += change
	case unsent:
		t.unsent, t.unsentBytes = t.unsent+change, t.unsentBytes+change*job.ownSize
	case Sent:
		t.sent += change
	case Failed:
		t.failed += change
	}
}

func (tx *txn) countForApp(hour int64, job *JobRow, status Status, change int) {
	if job.Lane != Mail {
		return
	}
	key := appHour{hour, job.Owner}
	t := tx.appTallies[key]
	t.add(job, status, change)
	tx.appTallies[key] = t
}

func (tx *txn) writeAppTallies(shard int64) {
	for _, key := range slices.SortedFunc(maps.Keys(tx.appTallies), func(a, b appHour) int {
		return cmp.Or(cmp.Compare(a.hour, b.hour), strings.Compare(a.owner, b.owner))
	}) {
		t := tx.appTallies[key]
		tx.upsert(`app_tallies (hour, owner, shard, accepted, unsent, unsent_bytes, sent, failed)`,
			`ON CONFLICT (hour, owner, shard) DO UPDATE SET accepted = app_tallies.accepted + excluded.accepted,
				unsent = app_tallies.unsent + excluded.unsent, unsent_bytes = app_tallies.unsent_bytes + excluded.unsent_bytes,
				sent = app_tallies.sent + excluded.sent, failed = app_tallies.failed + excluded.failed`,
			key.hour, key.owner, shard, int64(t.accepted), int64(t.unsent), int64(t.unsentBytes), int64(t.sent), int64(t.failed))
	}
}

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
	found := s.query(ctx, `SELECT owner, sum(unsent), sum(sent), sum(failed) FROM app_tallies WHERE hour = 0 GROUP BY hour, owner`)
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
	first, series := hourOf(s.Now())-int64(n-1), map[string][]Period{}
	for chunk := range slices.Chunk(apps, 500) {
		args := []any{first, first + int64(n-1)}
		for _, app := range chunk {
			app = storable(app)
			args, series[app] = append(args, app), make([]Period, n)
			for i := range n {
				series[app][i].Start = time.Unix((first+int64(i))*3600, 0).UTC()
			}
		}
		found := s.query(ctx, `SELECT owner, hour, sent, failed FROM app_tallies WHERE hour BETWEEN ? AND ? AND owner IN `+placeholders(len(chunk)), args...)
		err := found.each(func(scan scanner) error {
			var app string
			var hour int64
			var sent, failed int
			if err := scan(&app, &hour, &sent, &failed); err != nil {
				return err
			}
			series[app][hour-first].Sent += sent
			series[app][hour-first].Failed += failed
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

const day = 24 * time.Hour

// Usage returns every day from that of since to that of until, in order, but none past today or before KeepUsage.
func (s *Store) Usage(ctx context.Context, app string, since, until time.Time) ([]Day, error) {
	now := s.Now()
	if until.IsZero() || until.After(now) {
		until = now
	}
	first, days := later(since, now.Add(-KeepUsage)).UTC().Truncate(day), []Day{}
	for start := first; !start.After(until); start = start.Add(day) {
		days = append(days, Day{Start: start})
	}
	found := s.query(ctx, `SELECT hour, accepted, sent, failed FROM app_tallies WHERE owner = ? AND hour >= ? AND hour < ?`,
		storable(app), hourOf(first), hourOf(first)+24*int64(len(days)))
	return days, found.each(func(scan scanner) error {
		var hour int64
		var t appTally
		if err := scan(&hour, &t.accepted, &t.sent, &t.failed); err != nil {
			return err
		}
		d := &days[(hour-hourOf(first))/24]
		d.Accepted, d.Sent, d.Failed = d.Accepted+t.accepted, d.Sent+t.sent, d.Failed+t.failed
		return nil
	})
}

func (s *Store) sweepAppBookkeeping(now time.Time) error {
	return s.change(func(tx *txn) error {
		if _, err := tx.exec(`DELETE FROM app_tallies WHERE hour BETWEEN 1 AND ?`, hourOf(now.Add(-KeepUsage-day))); err != nil {
			return err
		}
		_, err := tx.exec(`DELETE FROM registers WHERE name LIKE ? AND value < ?`, appRegister+"%", micros(now.Add(-time.Hour)))
		return err
	})
}
