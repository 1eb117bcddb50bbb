package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
)

// A Redactor finds erased addresses inside what is stored, which the store itself cannot read.
type Redactor interface {
	In(content []byte) bool
	InPayload(payload []byte) bool // of mail
	// RedactPayload also gets the shared content that names the address, to which its result no longer refers.
	// It returns nil for mail that cannot be sent without the address.
	RedactPayload(payload []byte, shared [][]byte) []byte
	Redact(text string) string
	RedactJSON(document []byte) []byte
	RedactSummary(summary []byte) []byte
}

// NewRedactor makes a Redactor that leaves a message's own addresses alone, however like an erased one they look.
type NewRedactor func(isErased func(address string) bool, recipients []string, summary []byte) Redactor

// An erasure rids the store of one address, which it knows only by its hash.
type erasure struct {
	*Store
	Redactor
	isErased func(address string) bool
	hash     int64
	contents map[ID]bool // whether each names the address, as far as they have been read
	unsent   map[ID]bool // the mail that still names it
	changed  bool
}

func addressHash(address string) int64 { return hash64([]byte(strings.ToLower(address))) }

func (s *Store) newErasure(hash int64) *erasure {
	isErased := func(address string) bool { return addressHash(address) == hash }
	return &erasure{Store: s, Redactor: s.newRedactor(isErased, nil, nil), isErased: isErased, hash: hash, contents: map[ID]bool{}, unsent: map[ID]bool{}}
}

// DeleteMailTo is the first and quick step of Erase. It returns how much mail there was.
func (s *Store) DeleteMailTo(ctx context.Context, address string) (int, error) {
	if err := s.newErasure(addressHash(address)).holdBackBulk(); err != nil {
		return 0, err
	}
	return s.changeMatching(ctx, Filter{Address: address, Lane: Mail}, (*txn).deleteMessages)
}

// Erase deletes all messages to an address, in every lane, and returns how many were mail. It then blanks the address
// wherever else it stands. Others' unsent mail goes out as it was accepted, and Sweep finishes the work afterwards.
func (s *Store) Erase(ctx context.Context, address string) (int, error) {
	// Mail goes first: until it is gone, its outcomes and feedback can still add jobs to other lanes.
	erased, err := s.DeleteMailTo(ctx, address)
	if err != nil {
		return erased, err
	}
	if _, err := s.changeMatching(ctx, Filter{Address: address}, (*txn).deleteMessages); err != nil {
		return erased, err
	}
	if err := s.forgetSuppressedAddress(address); err != nil {
		return erased, err
	}
	e := s.newErasure(addressHash(address))
	if err := e.redactMessages(ctx, 0, func(*trace) bool { return true }); err != nil {
		return erased, err
	}
	return erased, errors.Join(s.eachBulk(ctx, e.redactBulk, `SELECT id FROM bulk_jobs`), e.redactReceipts(ctx), e.redactDirectory(ctx),
		e.redactNotices(ctx), s.sweepBulkFiles(ctx), s.overwriteDeleted(ctx))
}

// UnsentNaming returns the mail to others that still names an erased address, oldest first.
func (s *Store) UnsentNaming(ctx context.Context, address string) ([]ID, error) {
	return s.query(ctx, `SELECT e.id FROM pending_erasures e CROSS JOIN jobs j WHERE e.hash = ? AND j.id = e.id AND j.lane || '' = ? ORDER BY e.id`,
		addressHash(address), string(Mail)).ids()
}

func (s *Store) overwriteDeleted(ctx context.Context) error {
	if err := s.deleteDroppedBlocks(ctx); err != nil {
		return err
	}
	if err := s.scrub(ctx); err != nil {
		return err
	}
	return s.purge(ctx, false)
}

func (e *erasure) redacting(run func(*txn) error) error {
	e.changed = true
	return e.change(run)
}

func (e *erasure) postpone(tx *txn, id ID) {
	tx.upsert(`pending_erasures (hash, id)`, `ON CONFLICT DO NOTHING`, e.hash, int64(id))
}

const endedSinceErasure = ` FROM pending_erasures e WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = e.id)
	AND NOT EXISTS (SELECT 1 FROM bulk_jobs WHERE id = e.id AND finished_at = 0)`

// finishErasures blanks erased addresses in the mail and the bulk jobs that have ended since.
func (s *Store) finishErasures(ctx context.Context) error {
	hashes, err := collect(s.query(ctx, `SELECT DISTINCT hash`+endedSinceErasure), scanValue[int64])
	changed := false
	for _, hash := range hashes {
		e := s.newErasure(hash)
		err = errors.Join(err, e.finish(ctx))
		changed = changed || e.changed
	}
	if changed {
		err = errors.Join(err, s.overwriteDeleted(ctx))
	}
	return err
}

func (e *erasure) finish(ctx context.Context) error {
	ended, err := e.query(ctx, `SELECT id`+endedSinceErasure+` AND hash = ? ORDER BY id`, e.hash).ids()
	if err != nil || len(ended) == 0 {
		return err
	}
	hasEnded := func(id ID) bool { return among(ended, id) }
	// Nothing else is looked at, since the person may have come back.
	var bulkMail []ID // which the scan meets in order, and before its webhooks
	err = e.redactMessages(ctx, ended[0]-1, func(t *trace) bool {
		if hasEnded(t.bulk) {
			bulkMail = append(bulkMail, t.id)
			return true
		}
		return hasEnded(t.id) || t.lane == Webhooks && (hasEnded(mailOf(t.search)) || among(bulkMail, mailOf(t.search)))
	})
	if err != nil {
		return err
	}
	bulkJobs, err := e.query(ctx, `SELECT b.id FROM pending_erasures e JOIN bulk_jobs b ON b.id = e.id WHERE e.hash = ?`, e.hash).ids()
	for _, id := range bulkJobs {
		if err == nil && hasEnded(id) {
			err = e.redactBulk(ctx, id)
		}
	}
	done := slices.DeleteFunc(ended, func(id ID) bool { return e.unsent[id] }) // as a dead letter that was retried meanwhile
	for ids := range slices.Chunk(done, maxRows) {
		if err == nil {
			_, err = e.exec(`DELETE FROM pending_erasures WHERE hash = ? AND id IN `+placeholders(len(ids)), append([]any{e.hash}, idArgs(ids)...)...)
		}
	}
	return err
}

func among(sorted []ID, id ID) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

// pageSize is how many rows a scan reads at a time. No read then lasts long, which would hold the log in place.
const pageSize = 512

// redactReceipts blanks the address in the errors that a repeated batch is answered with.
func (e *erasure) redactReceipts(ctx context.Context) error {
	return redactColumn(ctx, e, `idempotency_keys`, `receipt`, `hash`, []byte{}, func(receipt []byte) []byte { return redactReceipt(receipt, e.Redactor) })
}

// redactNotices blanks the address in feedback that waits. If that was its recipient, it then counts for nobody.
func (e *erasure) redactNotices(ctx context.Context) error {
	return redactColumn(ctx, e, `early_feedback`, `event`, `id`, int64(0), e.RedactJSON)
}

// redactColumn reads a column beside the writer, in the rows whose key is past after, and rewrites what redact changes.
func redactColumn[Key any](ctx context.Context, e *erasure, table, column, key string, after Key, redact func([]byte) []byte) error {
	type row struct {
		key   Key
		value []byte
	}
	for {
		page, err := collect(e.query(ctx, `SELECT `+key+`, `+column+` FROM `+table+` WHERE `+key+` > ? ORDER BY `+key+` LIMIT ?`, after, pageSize),
			func(scan scanner, r *row) error { return scan(&r.key, &r.value) })
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			if bytes.Equal(redact(r.value), r.value) {
				continue
			}
			err := e.redacting(func(tx *txn) error {
				var value []byte // read again under a lock, or this could undo another erasure
				err := tx.query(`SELECT `+column+` FROM `+table+` WHERE `+key+` = ? {lock}`, r.key).one(&value)
				if err == nil {
					_, err = tx.exec(`UPDATE `+table+` SET `+column+` = ? WHERE `+key+` = ?`, redact(value), r.key)
				}
				return unlessNotFound(err)
			})
			if err != nil {
				return err
			}
		}
		after = page[len(page)-1].key
	}
}
