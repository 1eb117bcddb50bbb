package store

import "context"

// LoadSuppressed is one round of FollowSuppressions.
func (s *Store) LoadSuppressed(ctx context.Context) error { return s.loadSuppressed(ctx) }

// MayBeSuppressed reports whether mail to an address costs a query.
func (s *Store) MayBeSuppressed(address string) bool { return s.suppressed.mayHave(address) }

// ApplyEvidence commits evidence alone, without the events that bring it.
func (s *Store) ApplyEvidence(evidence ...Evidence) error {
	return s.change(func(tx *txn) error {
		_, err := tx.applyEvidence(evidence, nil)
		return err
	})
}
