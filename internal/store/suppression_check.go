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

// trialPasses is how long after a trial has gone its bounce's suppression ends, unless it has bounced too.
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

// TakeTrial makes a message the trial of some bounces, if all of them allow one. A message that is tried again
// keeps its place.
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

// startTrials sets the end of the suppressions whose trial a relay has taken. One that has bounced already is no
// longer their trial.
func (tx *txn) startTrials(o *Settlement) error {
	for _, id := range o.Trials {
		if _, err := tx.exec(`UPDATE suppressions SET ends_at = ? WHERE id = ? AND ends_at = 0 AND ? IN (high_trial, other_trial)`,
			micros(tx.now.Add(trialPasses)), int64(id), int64(o.Job.ID)); err != nil {
			return err
		}
	}
	return nil
}
