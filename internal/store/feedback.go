package store

import (
	"context"
	"slices"
	"time"
)

// What can become of a recipient after the relay has taken the message.
const (
	Delivered  Status = "delivered"
	Bounced    Status = "bounced"
	Complained Status = "complained"
)

// Feedback is what a provider or a mail server has reported of one recipient of one message.
type Feedback struct {
	Kind Status // Delivered, Bounced or Complained
	// Message is the id from a stamp that has been verified. If it is zero, RelayID names the message instead.
	Message ID
	Relay   string // the one that it was reported for
	RelayID string // as in the relay's reply to the message
	// Recipient is in envelope form, in any letter case. It may be none of the message's. It is empty if the report
	// hides it, which is of use only for a message with one recipient.
	Recipient string
	At        time.Time // when it happened; never zero, and never in the future
	Reply     string    // the far server's words, on one line, if there are any
	Cause     string    // of a bounce, in plain words that are the same for all of a kind

	// NoSuchAddress marks the only kind of bounce that suppresses.
	NoSuchAddress bool
	// Mailed is set if it came by mail. Any recipient of the message could then have written it.
	Mailed bool
	// Guessed is set if the report names several recipients, and may be about only one of them.
	Guessed bool
	// Key is the same when the report comes again, and tells it from others on the same message and recipient.
	Key int64
}

// ReasonBounced is the reason of a bounce, whose stored status is Failed. Delivered or complained-of mail is stored as
// Sent, with that word as its reason. Feedback thus needs no column, which would take room in every row.
const ReasonBounced = Reason(Bounced)

// LastEvent turns a stored status and reason into the status that callers see.
func LastEvent(status Status, reason Reason) Status {
	if reason == ReasonBounced || status == Sent && reason != "" {
		return Status(reason)
	}
	return status
}

// stored is the reverse of LastEvent.
func (s Status) stored() Status {
	switch s {
	case Delivered, Complained:
		return Sent
	case Bounced:
		return Failed
	}
	return s
}

// A RelayID is a relay's name for a message that it has taken.
type RelayID struct{ Relay, ID string }

func (r RelayID) hash() int64 { return hash64([]byte(r.Relay + "\n" + r.ID)) }

// MessagesNamed leaves out the names that no committed outcome has.
func (s *Store) MessagesNamed(ctx context.Context, names []RelayID) (map[RelayID]ID, error) {
	found, byHash := map[RelayID]ID{}, map[int64]RelayID{}
	for chunk := range slices.Chunk(names, batchSize) {
		var hashes []any
		for _, name := range chunk {
			hashes, byHash[name.hash()] = append(hashes, name.hash()), name
		}
		err := s.query(ctx, `SELECT hash, id FROM relay_ids WHERE hash IN `+placeholders(len(hashes))+` ORDER BY hash, id`, hashes...).each(func(scan scanner) error {
			var hash, id int64
			err := scan(&hash, &id)
			found[byHash[hash]] = ID(id)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
