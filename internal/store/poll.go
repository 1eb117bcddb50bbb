package store

import (
	"context"
	"slices"
	"time"
)

// Pause is the state of the switch that holds all mail.
type Pause int64

const (
	Running Pause = iota
	Paused
	// Restored is paused because the database is a backup.
	Restored
	// upgrading is paused until a migration is over.
	upgrading
)

// A Head is when the first job of a track is due, whether or not somebody holds it.
type Head struct {
	Track
	DueAt      time.Time
	BulkPaused bool
}

// A Poll is what a node must know to find work that it did not accept itself.
type Poll struct {
	Heads     []Head
	Pause     Pause
	FlushedAt time.Time
}

// Poll costs one index lookup for each track, however many jobs there are. It also sets the clock.
func (s *Store) Poll(ctx context.Context) (poll Poll, err error) {
	var now, suppressions int64
	asked := time.Now()
	defer s.noteStall(asked)
	err = s.query(ctx, `SELECT `+s.dialect.now+`, paused.value, flushed.value, `+suppressionVersion+` FROM registers paused, registers flushed
		WHERE paused.name = 'paused' AND flushed.name = 'flushed'`).one(&now, &poll.Pause, asTime(&poll.FlushedAt), &suppressions)
	if err == nil && s.wasLeftBehind(now) {
		err = s.dropBlocksAhead() // before the clock is set, so that a failure is made up for
	}
	if err != nil {
		return poll, err
	}
	s.clock.set(now, asked)
	s.suppressed.noteVersion(suppressions)
	poll.Heads, err = readHeads(s.queryWith(ctx), nil)
	return poll, err
}

// wasLeftBehind reports whether this node's clock has lost time since it was set, as on a machine that was suspended.
func (s *Store) wasLeftBehind(databaseMicros int64) bool {
	return s.Shared() && s.clock.origin.Load() != 0 && databaseMicros > micros(s.Now().Add(2*clockSlack))
}

// readHeads hops along the index from each track to the next. With only, it keeps to that track's lane and app.
func readHeads(query queryFunc, only *Track) ([]Head, error) {
	const track = `lane, owner, route, priority, pause_group`
	first := func(after string) string {
		return `(SELECT id FROM jobs WHERE (` + track + `, due_at) > (` + after + `, 9223372036854775807) ORDER BY ` + track + `, due_at LIMIT 1)`
	}
	start, within := Track{Priority: -1}, `TRUE`
	var limits []any
	if only != nil {
		start.Lane, start.Owner = only.Lane, only.Owner
		within, limits = `j.lane || '' = ? AND j.owner || '' = ?`, []any{string(only.Lane), only.Owner}
	}
	// SQLite seeks by a whole row of values only if they are not plain columns.
	const previous = `h.lane || '', h.owner || '', h.route || '', h.priority + 0, h.pause_group || ''`
	const head = `SELECT j.lane, j.owner, j.route, j.priority, j.pause_group, j.due_at, j.id`
	found := query(`WITH RECURSIVE heads AS (
		`+head+` FROM jobs j WHERE j.id = `+first(`?, ?, ?, ?, ?`)+` AND `+within+`
		UNION ALL
		`+head+` FROM heads h CROSS JOIN jobs j WHERE j.id = `+first(previous)+` AND `+within+`
		) SELECT `+track+`, due_at, `+inPausedBulk+` FROM heads h`, slices.Concat(start.args(), limits, limits)...)
	return collect(found, func(scan scanner, h *Head) error {
		return scan(&h.Lane, &h.Owner, &h.Route, &h.Priority, &h.Group, asTime(&h.DueAt), &h.BulkPaused)
	})
}

// SetPause holds or frees all mail, on every node.
func (s *Store) SetPause(pause Pause) error {
	_, err := s.exec(`UPDATE registers SET value = ? WHERE name = 'paused'`, int64(pause))
	return err
}
