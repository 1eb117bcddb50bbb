package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"
)

// An Origin is how a suppression came about, which decides what it stops.
type Origin string

const (
	OriginBounce      Origin = "bounce"
	OriginComplaint   Origin = "complaint"
	OriginUnsubscribe Origin = "unsubscribe"
	OriginManual      Origin = "manual"
)

// EveryApp is the App of a suppression that holds for all. No app has this name.
const EveryApp = "*"

// keepLifted is longer than any provider goes on repeating a report.
const keepLifted = 30 * day

// A Suppression keeps some mail from an address. There is one at most for each address, app, origin and topic.
type Suppression struct {
	ID        ID
	App       string
	Address   string // in envelope form; empty once erased
	Origin    Origin
	Topic     string // the only one that it stops, if any
	Source    ID     // the message that brought it about, if any
	CreatedAt time.Time
	EndsAt    time.Time // zero unless a trial has gone out since the last bounce

	hash       int64
	knownAt    time.Time // reports of anything up to this time are old news
	reportedAt time.Time // when the bounce or complaint happened; zero if a person added the entry
}

// MarshalJSON writes Resend's shape, which the API and the webhooks share.
func (s Suppression) MarshalJSON() ([]byte, error) {
	shown := struct {
		Object    string     `json:"object"`
		ID        ID         `json:"id"`
		Email     string     `json:"email"`
		Origin    Origin     `json:"origin"`
		Source    *ID        `json:"source_id"`
		CreatedAt time.Time  `json:"created_at"`
		App       string     `json:"app"`
		Topic     *string    `json:"topic"`
		EndsAt    *time.Time `json:"ends_at"`
	}{"suppression", s.ID, s.Address, s.Origin, unlessZero(s.Source), s.CreatedAt.UTC(), s.App, unlessZero(s.Topic), nil}
	if !s.EndsAt.IsZero() {
		shown.EndsAt = new(s.EndsAt.UTC())
	}
	return json.Marshal(shown)
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// Announce makes the messages that tell of a new suppression, which are committed with it. It runs in the writer.
type Announce func(Suppression) []Draft

const suppressionColumns = `id, app, address, origin, topic, source_id, created_at, ends_at, hash, known_at`

func scanSuppression(scan scanner, s *Suppression) error {
	return scan((*int64)(&s.ID), &s.App, &s.Address, (*string)(&s.Origin), &s.Topic, (*int64)(&s.Source),
		asTime(&s.CreatedAt), asTime(&s.EndsAt), &s.hash, asTime(&s.knownAt))
}

// inForce is the condition for a suppression that has not ended. Its argument is the time.
const inForce = `ends_at NOT BETWEEN 1 AND ?`

func (s *Suppression) holdsAt(now time.Time) bool { return s.EndsAt.IsZero() || s.EndsAt.After(now) }

type suppressionKey struct {
	hash       int64
	app, topic string
	origin     Origin
}

func (s *Suppression) key() suppressionKey { return suppressionKey{s.hash, s.App, s.Topic, s.Origin} }

// Suppressing is a commit that adds suppressions.
type Suppressing struct {
	// Entries need App, Address and Origin. Suppress gives each its ID: that of the same entry, if there is one.
	Entries  []Suppression
	Announce Announce
	// IsUpload has them refused when the disk runs short. Others are taken for as long as outcomes are.
	IsUpload bool
}

// Suppress returns how many entries were new, and the jobs that announce them.
func (s *Store) Suppress(ctx context.Context, w Suppressing) (added int, jobs []*JobRow, err error) {
	run := func(tx *txn) (err error) {
		added, jobs, err = tx.suppress(w.Entries, w.Announce)
		return err
	}
	if !w.IsUpload {
		err = s.change(run)
	} else {
		const bytesEach = 200
		err = s.changeWithRoom(ctx, Uploads, bytesEach*len(w.Entries), run)
	}
	return added, jobs, err
}

func (tx *txn) suppress(entries []Suppression, announce Announce) (added int, jobs []*JobRow, err error) {
	if len(entries) == 0 {
		return 0, nil, nil
	}
	version, err := tx.nextSuppressionVersion()
	if err != nil {
		return 0, nil, err
	}
	stored, err := tx.lockSuppressions(entries)
	if err != nil {
		return 0, nil, err
	}
	for i := range entries {
		entry := &entries[i]
		if old := stored[entry.key()]; old != nil {
			entry.ID = old.ID
			if replaced, err := tx.supersede(old, entry); err != nil {
				return 0, nil, err
			} else if !replaced {
				continue
			}
		}
		fresh := tx.insertSuppression(*entry, version)
		stored[entry.key()], entry.ID, added = &fresh, fresh.ID, added+1
		if announce != nil {
			drafts := announce(fresh)
			more, err := tx.addFollowUps(drafts, new(tx.store.pack(drafts, nil)))
			if jobs = append(jobs, more...); err != nil {
				return 0, nil, err
			}
		}
	}
	return added, jobs, tx.flush()
}

// lockSuppressions gives entries their hashes, and returns what is stored for their addresses.
func (tx *txn) lockSuppressions(entries []Suppression) (map[suppressionKey]*Suppression, error) {
	stored := map[suppressionKey]*Suppression{}
	for chunk := range slices.Chunk(entries, maxRows) {
		hashes := make([]any, len(chunk))
		for i := range chunk {
			chunk[i].hash = tx.store.suppressed.hash(chunk[i].Address)
			hashes[i] = chunk[i].hash
		}
		found, err := collect(tx.query(`SELECT `+suppressionColumns+` FROM suppressions WHERE hash IN `+placeholders(len(hashes))+` {lock}`, hashes...), scanSuppression)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			stored[s.key()] = &s
		}
	}
	return stored, nil
}

// supersede handles an entry that is stored already, as old. If old has ended, it is deleted to make way, and supersede
// reports true. If old is in force, a newer report renews it. A repeat or an older report changes nothing.
func (tx *txn) supersede(old, entry *Suppression) (bool, error) {
	isReport, holds := !entry.reportedAt.IsZero(), old.holdsAt(tx.now)
	// If old was lifted by the delivery of the very message that has now bounced, the bounce wins whatever its time:
	// a server may take a message and return it within the same second.
	undoesLifting := old.EndsAt.UnixMicro() == 1 && old.Source != 0 && old.Source == entry.Source
	if isReport && !undoesLifting && !entry.reportedAt.After(old.knownAt) || holds && !isReport {
		return false, nil
	}
	if err := tx.flush(); err != nil { // old may be of this very commit
		return false, err
	}
	if !holds {
		_, err := tx.exec(`DELETE FROM suppressions WHERE id = ?`, int64(old.ID))
		return true, err
	}
	old.knownAt = entry.reportedAt
	_, err := tx.exec(`UPDATE suppressions SET source_id = ?, known_at = ?, ends_at = 0, high_trial = 0, other_trial = 0, other_trial_at = ? WHERE id = ?`,
		int64(entry.Source), micros(old.knownAt), micros(old.knownAt), int64(old.ID))
	return false, err
}

func (tx *txn) insertSuppression(s Suppression, version int64) Suppression {
	s.ID, s.CreatedAt, s.knownAt = tx.store.ids.next(tx.now), cmp.Or(s.CreatedAt, tx.now), cmp.Or(s.reportedAt, tx.now)
	tx.store.suppressed.add(s.hash)
	tx.insert(`suppressions (id, hash, app, origin, topic, address, source_id, created_at, known_at, ends_at, version, other_trial_at)`,
		int64(s.ID), s.hash, s.App, string(s.Origin), s.Topic, storable(s.Address), int64(s.Source), micros(s.CreatedAt), micros(s.knownAt),
		int64(0), version, micros(s.knownAt))
	return s
}

// Lift ends the matching suppressions, and returns them as they were. The filter must have an ID or an Address.
func (s *Store) Lift(filters ...SuppressionFilter) (lifted []Suppression, err error) {
	err = s.change(func(tx *txn) error {
		lifted = nil
		for _, f := range filters {
			more, err := tx.lift(s.suppressions(f), tx.now, 0)
			if lifted = append(lifted, more...); err != nil {
				return err
			}
		}
		return nil
	})
	return lifted, err
}

// lift ends suppressions. Their rows stay, so that a late report of something that happened before knownAt cannot bring
// them back. delivered is the message whose delivery lifts them, if any: see supersede.
func (tx *txn) lift(which *selection, knownAt time.Time, delivered ID) ([]Suppression, error) {
	found, err := collect(tx.query(`SELECT `+suppressionColumns+which.sql()+` {lock}`, which.args...), scanSuppression)
	for _, s := range found {
		if err == nil {
			// Any time in the past ends it, on every node and wherever the clock goes.
			_, err = tx.exec(`UPDATE suppressions SET address = '', ends_at = 1, known_at = ?, source_id = ? WHERE id = ?`,
				micros(later(s.knownAt, knownAt)), int64(delivered), int64(s.ID))
		}
	}
	return found, err
}

// forgetSuppressedAddress leaves an address's suppressions in force, under its hash alone.
func (s *Store) forgetSuppressedAddress(address string) error {
	_, err := s.exec(`UPDATE suppressions SET address = '', source_id = 0 WHERE hash = ?`, s.suppressed.hash(address))
	return err
}

func (s *Store) sweepSuppressions(ctx context.Context, now time.Time) error {
	old := micros(now.Add(-keepLifted))
	return s.untilNone(ctx, `DELETE FROM suppressions WHERE id IN
		(SELECT id FROM suppressions WHERE ends_at > 0 AND ends_at < ? AND known_at < ? LIMIT ?)`, old, old, batchSize)
}
