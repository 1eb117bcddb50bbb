package store

import (
	"context"
	"errors"
	"time"
)

// longestFreeing keeps a database that hangs from holding a refused request for ever.
const longestFreeing = time.Minute

// A freeing is the search for bodies that can go. One runs at a time.
type freeing struct {
	lock
	// A search that frees too little has read every payload's row. So the next one waits for the pace to allow it, and
	// for the count of finished mail to change.
	searches pace
	finished int
}

// withRoom runs a write that checks its own need, and again while room can be made after a refusal. Other writes
// may take that room first.
func (s *Store) withRoom(ctx context.Context, n need, write func() error) error {
	err := write()
	for tries := 0; tries < 10 && errors.Is(err, ErrDiskFull) && s.makeRoom(ctx, n) == nil; tries++ {
		err = write()
	}
	if errors.Is(err, ErrDiskFull) {
		s.noteRefusal(n)
	} else if err == nil {
		s.noteWrite(n)
	}
	return err
}

// changeWithRoom is change for a write of so many bytes. It fails with ErrDiskFull if those do not fit.
func (s *Store) changeWithRoom(ctx context.Context, rung Rung, bytes int, run func(*txn) error) error {
	n := need{rung: rung, bytes: int64(bytes)}
	return s.withRoom(ctx, n, func() error {
		return s.change(func(tx *txn) error {
			g, err := s.gaugeFor(rung, tx.query)
			if err != nil {
				return err
			}
			if !g.fits(n) {
				return ErrDiskFull
			}
			return run(tx)
		})
	})
}

// RoomFor fails with ErrDiskFull if drafts would be refused at a rung. It stores nothing.
func (s *Store) RoomFor(ctx context.Context, rung Rung, drafts []Draft) error {
	n := need{rung: rung, messages: int64(len(drafts))}
	for i := range drafts {
		n.bytes += int64(drafts[i].size())
	}
	g, err := s.gaugeFor(rung, s.queryWith(ctx))
	if err != nil || g.fits(n) {
		return err
	}
	if err = s.makeRoom(ctx, n); errors.Is(err, ErrDiskFull) {
		s.noteRefusal(n)
	}
	return err
}

// SharesDiskWith reports whether a folder is on the database's disk, as far as their sizes tell.
func (s *Store) SharesDiskWith(folder string) bool {
	_, size, err := diskSpace(folder)
	return err == nil && size > 0 && size == s.gauge().diskSize
}

// RoomForTempFile fails with ErrDiskFull if so many more bytes on the database's disk would be at high mail's cost.
func (s *Store) RoomForTempFile(bytes int) error {
	fits := func() bool { g := s.gauge(); return g.fitsTempFile(int64(bytes)) }
	if fits() || s.makeRoom(context.Background(), need{rung: OrdinaryMail, files: int64(bytes)}) == nil && fits() {
		return nil
	}
	return ErrDiskFull
}

// TendSpace measures the database, and makes room if ordinary mail has none. It is for after a commit.
func (s *Store) TendSpace(ctx context.Context) error {
	if !s.Shared() {
		s.committing.Lock()   // that commit may not be over
		s.committing.Unlock() //nolint:staticcheck // there is only the wait
	}
	if err := s.measure(ctx, true); err != nil {
		return err
	}
	if g := s.gauge(); !g.fits(g.next(OrdinaryMail, time.Now())) {
		if err := s.makeRoom(ctx, g.next(OrdinaryMail, time.Now())); !errors.Is(err, ErrDiskFull) {
			return err
		}
	}
	return nil
}

// makeRoom frees bodies until n fits, or fails with ErrDiskFull. It frees none for mail that can as well wait.
func (s *Store) makeRoom(ctx context.Context, n need) error {
	ctx, cancel := context.WithTimeout(ctx, longestFreeing)
	defer cancel()
	s.freeing.Lock()
	defer s.freeing.Unlock()
	if err := s.measure(ctx, false); err != nil {
		return err
	}
	if g := s.gauge(); !g.fits(n) && n.rung > EarlyBulkMail && g.couldEverFit(n) && s.freeing.searches.due() {
		if err := s.freeBodies(ctx, n, g.tightest(time.Now()).Size); err != nil {
			return err
		}
	}
	if g := s.gauge(); !g.fits(n) {
		return ErrDiskFull
	}
	return nil
}

// freeBodies deletes the payloads of sent and canceled messages, oldest first, until n fits with a little to spare.
func (s *Store) freeBodies(ctx context.Context, n need, size int64) error {
	totals, err := s.Totals(ctx, Mail)
	finished := totals.Sent + totals.Canceled + totals.Suppressed
	if err != nil || finished == s.freeing.finished {
		return err
	}
	n.files += min(size/100, 8<<20)
	var after ID
	// Measuring may be slow, so the steps between two measurements double.
	for steps := 1; ; steps *= 2 {
		var exhausted bool
		for i := 0; i < steps && !exhausted; i++ {
			began := time.Now()
			// SQLite zeroes what it deletes, in a log for which a small disk has little room.
			if after, err = s.freeBodiesAfter(ctx, after, min(size/32, batchBytes)); err != nil {
				return err
			}
			if exhausted = after == 0; exhausted {
				s.freeing.searches.done(began)
				s.freeing.finished = finished
			}
		}
		if err := errors.Join(s.purge(ctx, true), s.measure(ctx, true)); err != nil {
			return err
		}
		if g := s.gauge(); exhausted || g.fits(n) {
			return nil
		}
	}
}

// freeBodiesAfter makes one commit, and returns the last id whose payload it deleted, or 0 if there was none.
func (s *Store) freeBodiesAfter(ctx context.Context, after ID, bytes int64) (ID, error) {
	ids, err := readBatch(s.query(ctx, `SELECT p.id, (SELECT size FROM messages m WHERE m.id = p.id) FROM payloads p CROSS JOIN results r
		WHERE r.id = p.id AND `+doneWith+` AND p.id > ? ORDER BY p.id LIMIT ?`, int64(after), batchSize), bytes)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	_, err = s.changeBatch(ids, ifStill(doneWith, (*txn).deletePayloads))
	return ids[len(ids)-1], err
}
