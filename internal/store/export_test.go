package store

// ApplyEvidence commits evidence alone, without the events that bring it.
func (s *Store) ApplyEvidence(evidence ...Evidence) error {
	return s.change(func(tx *txn) error {
		_, err := tx.applyEvidence(evidence, nil)
		return err
	})
}
