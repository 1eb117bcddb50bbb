package store

import "time"

// A Settlement ends a claim.
type Settlement struct {
	Job       *JobRow
	Status    Status
	DueAt     time.Time // unless Status is final
	Reason    Reason    // if Status is Failed
	Cause     string    // likewise: plain words, the same for all failures of a kind
	History   []byte
	MaybeSent bool    // somebody may have received it
	Then      []Draft // further messages, stored if and only if the outcome is
	// OtherFailures are those of its recipients that differ from Reason and Cause.
	OtherFailures []Failure
	Trials        []ID    // the suppressions that let it through, to recipients who now have it
	RelayID       RelayID // if feedback may name the message by that alone

	// Settle sets these.
	Recorded bool      // false if the job was erased, or another claim had replaced this one
	Added    []*JobRow // the jobs of Then
	packed   packed
}

// Settle returns once the settlements are on disk. It is safe to repeat.
func (s *Store) Settle(settlements []Settlement) error {
	for i := range settlements {
		settlements[i].packed = s.pack(settlements[i].Then, nil)
	}
	return s.commit(s.writes, &write{settlements: settlements})
}

func (tx *txn) settle(settlements []*Settlement) error {
	var finished []*JobRow
	for _, o := range settlements {
		if o.Status.Final() {
			finished = append(finished, o.Job)
		}
	}
	deleted, err := tx.whileHeld(finished, `DELETE FROM jobs`)
	if err != nil {
		return err
	}
	for _, o := range settlements {
		o.Added = nil
		if o.Status.Final() {
			o.Recorded = deleted[o.Job]
		} else {
			changed, err := tx.exec(`UPDATE jobs SET token = 0, leased_until = 0, maybe_sent = ?, due_at = ?, pause_group = ?, crashes = ?, crashes_alone = ?
				WHERE id = ? AND token = ?`,
				o.MaybeSent, micros(o.DueAt), string(o.Job.Group), int64(o.Job.Crashes), int64(o.Job.CrashesAlone), int64(o.Job.ID), o.Job.token)
			if err != nil {
				return err
			}
			o.Recorded = changed == 1
		}
		if !o.Recorded {
			continue
		}
		tx.record(o)
		if err := tx.startTrials(o); err != nil {
			return err
		}
		if o.Added, err = tx.addFollowUps(o.Then, &o.packed); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) record(o *Settlement) {
	tx.upsert(`results (id, lane, status, reason, cause, maybe_sent, at, history)`,
		`ON CONFLICT (id) DO UPDATE SET status = excluded.status, reason = excluded.reason, cause = excluded.cause,
			maybe_sent = excluded.maybe_sent, at = excluded.at, history = coalesce(excluded.history, results.history)`,
		int64(o.Job.ID), string(o.Job.Lane), string(o.Status), string(o.Reason), storable(o.Cause), o.MaybeSent, micros(tx.now), o.History)
	tx.store.index.noteWrite()
	if o.Status == Failed {
		tx.recordFailures(o)
	}
	if o.RelayID.ID != "" {
		tx.upsert(`relay_ids (hash, id)`, `ON CONFLICT DO NOTHING`, o.RelayID.hash(), int64(o.Job.ID))
	}
	if o.Status.Final() {
		tx.countFinished(o.Job, o.Status, o.Reason)
	}
}
