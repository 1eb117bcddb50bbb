package store

import "time"

// Evidence is what has been learnt of an address from one message.
type Evidence struct {
	// Kind is Bounced if the address does not exist, Complained, Delivered, or Requeued for the retry of a bounce.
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
	if _, jobs, err = tx.suppress(entries, announce); err != nil || len(entries) == len(evidence) {
		return jobs, err
	}
	var version int64
	if err := tx.query(`SELECT ` + suppressionVersion).one(&version); err != nil {
		return nil, err
	}
	tx.store.suppressed.noteVersion(version)
	for _, e := range evidence {
		if _, suppresses := originOf(e.Kind); !suppresses && tx.store.suppressed.mayHave(e.Address) {
			if err := tx.liftBounce(e); err != nil {
				return nil, err
			}
		}
	}
	return jobs, nil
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
		_, err = tx.lift(which, tx.now)
		return err
	}
	// A server that takes a message and then bounces it is reported as both, in either order.
	which.where(`app || '' IN (?, ?) AND known_at < ? AND source_id <> ?`, e.App, EveryApp, micros(e.At), int64(e.Message))
	_, err = tx.lift(which, e.At)
	return err
}
