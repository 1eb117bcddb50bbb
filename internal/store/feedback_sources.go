package store

import (
	"context"
	"errors"
	"time"
)

// ErrMailboxTaken means that another node reads the mailbox.
var ErrMailboxTaken = errors.New("another node reads the mailbox")

// A FeedbackSource is how a relay's posts, or a mailbox, have been doing.
type FeedbackSource struct {
	Name    string
	HeardAt time.Time // when feedback last came
	Problem string    // why a mailbox cannot be read
}

// FeedbackSources lists those that have ever been used.
func (s *Store) FeedbackSources(ctx context.Context) ([]FeedbackSource, error) {
	return collect(s.query(ctx, `SELECT name, heard_at, problem FROM feedback_sources`), func(scan scanner, f *FeedbackSource) error {
		return scan(&f.Name, asTime(&f.HeardAt), &f.Problem)
	})
}

// NoteFeedback records that some has just come from a source.
func (s *Store) NoteFeedback(source string) error {
	_, err := s.exec(`INSERT INTO feedback_sources (name, heard_at) VALUES (?, ?)
		ON CONFLICT (name) DO UPDATE SET heard_at = excluded.heard_at`, source, micros(s.Now()))
	return err
}

// A MailboxClaim is one node's turn at reading a mailbox.
type MailboxClaim struct {
	name  string
	token int64
}

// A MailboxCursor is how far a mailbox has been read.
type MailboxCursor struct {
	UIDValidity, NextUID uint32
	// ReadAt is the same as a time, for when the UIDs mean nothing. It starts at the first claim.
	ReadAt time.Time
}

// ClaimMailbox fails with ErrMailboxTaken while another claim holds.
func (s *Store) ClaimMailbox(name string) (claim MailboxClaim, cursor MailboxCursor, err error) {
	claim = MailboxClaim{name, randomToken()}
	err = s.change(func(tx *txn) error {
		if _, err := tx.exec(`INSERT INTO feedback_sources (name, read_at) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, micros(tx.now)); err != nil {
			return err
		}
		endedBy := tx.leasesEndedBy()
		if !s.Shared() { // whoever held it is gone
			endedBy = tx.leaseEnd()
		}
		err := tx.query(`UPDATE feedback_sources SET token = ?, leased_until = ? WHERE name = ? AND leased_until <= ?
			RETURNING uid_validity, next_uid, read_at`, claim.token, tx.leaseEnd(), name, endedBy).
			one(&cursor.UIDValidity, &cursor.NextUID, asTime(&cursor.ReadAt))
		if errors.Is(err, ErrNotFound) { // which must not fail the other writes of the commit
			cursor, err = MailboxCursor{}, nil
		}
		return err
	})
	if err == nil && cursor.ReadAt.IsZero() {
		err = ErrMailboxTaken
	}
	return claim, cursor, err
}

// RenewMailboxes extends the claims that no other has replaced, and says which those are.
func (s *Store) RenewMailboxes(claims []MailboxClaim) (map[MailboxClaim]bool, error) {
	held := map[MailboxClaim]bool{}
	for _, claim := range claims {
		err := s.updateMailbox(claim, `leased_until = ?`, micros(s.Now().Add(s.lease)))
		if held[claim] = err == nil; err != nil && !errors.Is(err, ErrMailboxTaken) {
			return nil, err
		}
	}
	return held, nil
}

// MoveMailboxCursor is for when all before the cursor is on disk.
func (s *Store) MoveMailboxCursor(claim MailboxClaim, to MailboxCursor) error {
	return s.updateMailbox(claim, `uid_validity = ?, next_uid = ?, read_at = ?`, int64(to.UIDValidity), int64(to.NextUID), micros(to.ReadAt))
}

// SetMailboxProblem lets every node show why the mailbox cannot be read. Empty means that it can.
func (s *Store) SetMailboxProblem(claim MailboxClaim, problem string) error {
	return s.updateMailbox(claim, `problem = ?`, problem)
}

// ReleaseMailbox lets another node take over at once.
func (s *Store) ReleaseMailbox(claim MailboxClaim) error {
	return s.updateMailbox(claim, `token = 0, leased_until = 0`)
}

func (s *Store) updateMailbox(claim MailboxClaim, assignments string, args ...any) error {
	changed, err := s.exec(`UPDATE feedback_sources SET `+assignments+` WHERE name = ? AND token = ?`, append(args, claim.name, claim.token)...)
	if err == nil && changed == 0 {
		return ErrMailboxTaken
	}
	return err
}
