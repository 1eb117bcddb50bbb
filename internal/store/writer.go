package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// maxDeadlocks is how often a group is repeated before its callers hear of it.
const maxDeadlocks = 5

// A write is one caller's share of a commit. Accepts and settlements are data, so that a whole group's can go
// in a few statements; everything rarer is a function.
type write struct {
	accept      *accepting
	settlements []Settlement
	run         func(*txn) error

	bytes int
	done  chan error
}

// startWriters starts the one writer that SQLite allows. PostgreSQL gets a second for accepts, so that they
// and the senders do not wait out each other's round trips.
func (s *Store) startWriters() {
	s.writes = newWriteQueue()
	s.accepts = s.writes
	var writers sync.WaitGroup
	writers.Go(func() { s.commitWrites(s.writes, 0) })
	if s.Shared() {
		s.accepts = newWriteQueue()
		writers.Go(func() { s.commitWrites(s.accepts, 1) })
	}
	go func() {
		writers.Wait()
		close(s.closed)
	}()
}

// commit returns once w is on disk. It takes no context: a caller that left early could not know what happened.
func (s *Store) commit(queue *writeQueue, w *write) error {
	queue.callers.Add(1)
	defer queue.callers.Add(-1)
	w.done = make(chan error, 1)
	select {
	case queue.writes <- w:
	case <-s.closed:
	}
	select {
	case err := <-w.done:
		return err
	case <-s.closed:
	}
	select {
	case err := <-w.done:
		return err
	default:
		return unavailable(errors.New("it is closed"))
	}
}

// change commits what run does. If the group fails, run is called again, so it must not add to earlier results.
func (s *Store) change(run func(*txn) error) error { return s.commit(s.writes, &write{run: run}) }

// exec commits one statement, and returns how many rows it changed.
func (s *Store) exec(statement string, args ...any) (changed int, err error) {
	err = s.change(func(tx *txn) (err error) {
		changed, err = tx.exec(statement, args...)
		return err
	})
	return changed, err
}

// untilNone commits a statement again and again, until it changes no row.
func (s *Store) untilNone(ctx context.Context, statement string, args ...any) error {
	for ctx.Err() == nil {
		if changed, err := s.exec(statement, args...); err != nil || changed == 0 {
			return err
		}
	}
	return ctx.Err()
}

// commitWrites is a writer goroutine.
func (s *Store) commitWrites(queue *writeQueue, number int) {
	tx := newTxn(s, number)
	defer tx.disconnect()
	for {
		select {
		case first := <-queue.writes:
			commitGroup(tx, queue.gather(first))
		case <-s.closing:
			return
		}
	}
}

// commitGroup answers every write. If they fail together, each is tried alone, so a bad one fails only itself.
func commitGroup(tx *txn, group []*write) {
	work := func() error { return tx.apply(group) }
	err := tx.transact(work)
	// Nodes lock rows in whatever order their work comes. The loser is rolled back, and the other has gone on.
	// A write that met a read-only server has closed its connection, and the next one looks for the primary.
	for again := 0; (isDeadlock(err) || isReadOnly(err)) && again < maxDeadlocks; again++ {
		err = tx.transact(work)
	}
	retryAlone := err != nil && len(group) > 1 && tx.connected()
	tx.store.log.afterSync(func() {
		for _, w := range group {
			if !retryAlone {
				w.done <- err
			}
		}
	})
	for i := 0; retryAlone && i < len(group); i++ {
		commitGroup(tx, group[i:i+1])
	}
}

func (tx *txn) apply(group []*write) error {
	var accepts []*accepting
	var settlements []*Settlement
	for _, w := range group {
		if w.accept != nil {
			accepts = append(accepts, w.accept)
		}
		for i := range w.settlements {
			settlements = append(settlements, &w.settlements[i])
		}
	}
	// Rows in the order of their keys append to a B-tree instead of splitting it.
	slices.SortFunc(settlements, func(a, b *Settlement) int { return cmp.Compare(a.Job.ID, b.Job.ID) })
	if err := tx.settle(settlements); err != nil {
		return err
	}
	if err := tx.accept(accepts); err != nil {
		return err
	}
	for _, w := range group {
		if w.run == nil {
			continue
		}
		if err := tx.flush(); err != nil {
			return err
		}
		if err := w.run(tx); err != nil {
			return err
		}
	}
	tx.writeTallies()
	return tx.flush()
}
