package store

import (
	"context"
	"slices"
	"time"
)

// A Trial is the kind of message that a bounce lets through now and then, to learn whether the address works again.
type Trial struct {
	column string
	every  time.Duration
}

// HighTrial is for high mail.
func HighTrial() Trial { return Trial{`high_trial`, day} }

// OtherTrial is for any other mail that is not bulk.
func OtherTrial() Trial { return Trial{`other_trial`, 30 * day} }

// trialPasses is how long a trial message must go without a bounce for the suppression to end.
const trialPasses = day

// SuppressionsFor returns those in force for an app's mail to an address. Where there are none, it rarely reads.
func (s *Store) SuppressionsFor(ctx context.Context, app, address string) ([]Suppression, error) {
	if !s.suppressed.mayHave(address) {
		return nil, nil
	}
	found := s.suppressions(SuppressionFilter{Address: address})
	found.where(`app || '' IN (?, ?)`, app, EveryApp)
	return collect(s.query(ctx, `SELECT `+suppressionColumns+found.sql(), found.args...), scanSuppression)
}

// TakeTrial reports whether a message may go as the trial of some bounces' suppressions, and records that it is. All of
// them must be due for one. A retry of the same message is still their trial.
func (s *Store) TakeTrial(ctx context.Context, t Trial, bounces []ID, message ID) (taken bool, err error) {
	these := ` WHERE id IN ` + placeholders(len(bounces))
	refusing := `SELECT ` + t.column + `_at > ? AND ` + t.column + ` <> ? FROM suppressions` + these
	args := append([]any{micros(s.Now().Add(-t.every)), int64(message)}, idArgs(bounces)...)
	allowed := func(found rows) (bool, error) {
		refusals, err := collect(found, scanValue[bool])
		return err == nil && !slices.Contains(refusals, true), err
	}
	// Most are refused, which needs no commit.
	if taken, err = allowed(s.query(ctx, refusing, args...)); !taken {
		return false, err
	}
	err = s.change(func(tx *txn) (err error) {
		if taken, err = allowed(tx.query(refusing+` {lock}`, args...)); taken {
			_, err = tx.exec(`UPDATE suppressions SET `+t.column+`_at = ?, `+t.column+` = ?`+these, append([]any{micros(tx.now)}, args[1:]...)...)
		}
		return err
	})
	return taken, err
}

// startTrials schedules the end of the suppressions whose trial message a relay has just taken, unless that has bounced
// already.
func (tx *txn) startTrials(o *Settlement) error {
	for _, id := range o.Trials {
		if _, err := tx.exec(`UPDATE suppressions SET ends_at = ? WHERE id = ? AND ends_at = 0 AND ? IN (high_trial, other_trial)`,
			micros(tx.now.Add(trialPasses)), int64(id), int64(o.Job.ID)); err != nil {
			return err
		}
	}
	return nil
}
