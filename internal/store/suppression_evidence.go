package store

import (
	"slices"
	"time"
)

// Evidence is what has been learnt of an address from one message.
type Evidence struct {
	// Kind is Bounced if the address does not exist, Failed for any other bounce, Complained, Delivered, or Requeued
	// for the retry of a bounce.
	Kind    Status
	App     string
	Address string
	Message ID
	// At is when it happened, and no earlier than the message was last sent.
	At time.Time
}

// applyEvidence adds and lifts suppressions. It returns the jobs that announce the new ones.
func (tx *txn) applyEvidence(evidence []Evidence, announce Announce) (jobs []*JobRow, err error) {
	var entries []Suppression
	for _, e := range evidence {
		if origin, suppresses := originOf(e.Kind); suppresses {
			entries = append(entries, Suppression{App: e.App, Address: e.Address, Origin: origin, Source: e.Message, reportedAt: e.At})
		}
	}
	if _, jobs, err = tx.suppress(entries, announce); err != nil || len(evidence) == 0 {
		return nil, err
	}
	var version int64
	if err := tx.query(`SELECT ` + suppressionVersion).one(&version); err != nil {
		return nil, err
	}
	tx.store.suppressed.noteVersion(version)
	if err := tx.failTrials(evidence); err != nil {
		return nil, err
	}
	for _, e := range evidence {
		if (e.Kind == Delivered || e.Kind == Requeued) && tx.store.suppressed.mayHave(e.Address) {
			if err := tx.liftBounce(e); err != nil {
				return nil, err
			}
		}
	}
	return jobs, nil
}

// failTrials keeps in force the suppressions whose trial has bounced. Any cause counts, since a provider that remembers
// the first bounce drops the trial without saying that the address is bad.
func (tx *txn) failTrials(evidence []Evidence) error {
	var hashes []any
	bounced := map[[2]int64]bool{} // by hash and message
	for _, e := range evidence {
		if (e.Kind == Bounced || e.Kind == Failed) && tx.store.suppressed.mayHave(e.Address) {
			hash := tx.store.suppressed.hash(e.Address)
			hashes, bounced[[2]int64{hash, int64(e.Message)}] = append(hashes, hash), true
		}
	}
	for chunk := range slices.Chunk(hashes, maxRows) {
		var failed []ID
		err := tx.query(`SELECT id, hash, high_trial, other_trial FROM suppressions WHERE hash IN `+placeholders(len(chunk))+` AND `+inForce,
			append(chunk, micros(tx.now))...).each(func(scan scanner) error {
			var id, hash, high, other int64
			err := scan(&id, &hash, &high, &other)
			if bounced[[2]int64{hash, high}] || bounced[[2]int64{hash, other}] {
				failed = append(failed, ID(id))
			}
			return err
		})
		if err == nil && failed != nil {
			_, err = tx.exec(`UPDATE suppressions SET ends_at = 0, high_trial = 0, other_trial = 0 WHERE id IN `+placeholders(len(failed))+` AND `+inForce,
				append(idArgs(failed), micros(tx.now))...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func originOf(kind Status) (origin Origin, suppresses bool) {
	switch kind {
	case Bounced:
		return OriginBounce, true
	case Complained:
		return OriginComplaint, true
	}
	return "", false
}

func (tx *txn) liftBounce(e Evidence) (err error) {
	which := tx.store.suppressions(SuppressionFilter{Address: e.Address, Origin: OriginBounce})
	if e.Kind == Requeued {
		which.where(`app || '' = ?`, e.App)
		_, err = tx.lift(which, tx.now, 0)
		return err
	}
	// A server that takes a message and then bounces it is reported as both, in either order.
	which.where(`app || '' IN (?, ?) AND known_at < ? AND source_id <> ?`, e.App, EveryApp, micros(e.At), int64(e.Message))
	_, err = tx.lift(which, e.At, e.Message)
	return err
}
