package store

import (
	"context"
	"errors"
	"math"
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
	DueAt time.Time
}

// A Poll is what a node must know to find work that it did not accept itself.
type Poll struct {
	Heads     []Head
	Pause     Pause
	FlushedAt time.Time
}

// Poll costs one index lookup for each track, however many jobs there are. It also sets the clock.
func (s *Store) Poll(ctx context.Context) (poll Poll, err error) {
	var now int64
	asked := time.Now()
	defer s.noteStall(asked)
	err = s.query(ctx, `SELECT `+s.dialect.now+`, paused.value, flushed.value FROM registers paused, registers flushed
		WHERE paused.name = 'paused' AND flushed.name = 'flushed'`).one(&now, &poll.Pause, asTime(&poll.FlushedAt))
	if err != nil {
		return poll, err
	}
	s.clock.set(now, asked)
	poll.Heads, err = readHeads(func(query string, args ...any) rows { return s.query(ctx, query, args...) })
	return poll, err
}

func readHeads(query func(string, ...any) rows) (heads []Head, err error) {
	for after := (Track{}); ; {
		var head Head
		err := query(`SELECT lane, route, priority, pause_group, due_at FROM jobs WHERE (lane, route, priority, pause_group, due_at) > (?, ?, ?, ?, ?)
			ORDER BY lane, route, priority, pause_group, due_at LIMIT 1`, after.args(int64(math.MaxInt64))...).
			one(&head.Lane, &head.Route, &head.Priority, &head.Group, asTime(&head.DueAt))
		if errors.Is(err, ErrNotFound) {
			return heads, nil
		} else if err != nil {
			return nil, err
		}
		heads, after = append(heads, head), head.Track
	}
}

// SetPause holds or frees all mail, on every node.
func (s *Store) SetPause(pause Pause) error {
	_, err := s.exec(`UPDATE registers SET value = ? WHERE name = 'paused'`, int64(pause))
	return err
}
