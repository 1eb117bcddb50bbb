package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
)

// A trace is a message that may name an erased address, though it is not to that address.
type trace struct {
	Redactor // which knows its own addresses
	id, bulk ID
	lane     Lane
	search   string
	size     int
	unsent   bool

	inRecord, inPayload bool
	contentIDs          []byte
}

// redactMessages reads the messages past an id beside the writer, and rewrites those in scope that name the address.
func (e *erasure) redactMessages(ctx context.Context, after ID, inScope func(*trace) bool) error {
	for more := true; more; {
		traces, read, err := e.readPage(ctx, &after, inScope)
		if err != nil {
			return err
		}
		var batch []*trace
		size := 0
		for i, t := range traces {
			if err := e.readRest(ctx, t); err != nil {
				return err
			}
			if t.inRecord || t.inPayload {
				batch, size = append(batch, t), size+t.size
			}
			if len(batch) == batchSize || size >= batchBytes || i == len(traces)-1 {
				if err := e.rewrite(batch); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
		more = read == pageSize
	}
	return nil
}

// readPage moves after to the last message that it has read.
func (e *erasure) readPage(ctx context.Context, after *ID, inScope func(*trace) bool) (traces []*trace, read int, err error) {
	found := e.query(ctx, `SELECT m.id, m.bulk_id, m.lane, m.search, m.size - m.shared_size, m.recipients, m.summary, r.history,
			coalesce(r.status, '') NOT IN (`+finalStatuses+`), p.payload, p.content_ids
		FROM (SELECT * FROM messages WHERE id > ? ORDER BY id LIMIT ?) m
			LEFT JOIN results r ON r.id = m.id LEFT JOIN payloads p ON p.id = m.id ORDER BY m.id`, int64(*after), pageSize)
	err = found.each(func(scan scanner) error {
		var t trace
		var recipients string
		var summary, history, block []byte
		if err := scan((*int64)(&t.id), (*int64)(&t.bulk), &t.lane, &t.search, &t.size, &recipients, &summary, &history, &t.unsent, &block, &t.contentIDs); err != nil {
			return err
		}
		*after, read = t.id, read+1
		if !inScope(&t) || slices.ContainsFunc(lines(recipients), e.isErased) { // that one is newer than the erasure
			return nil
		}
		t.Redactor = e.newRedactor(e.isErased, lines(recipients), summary)
		t.inRecord = t.redactSearch(t.search) != t.search || !bytes.Equal(t.RedactJSON(summary), summary) || !bytes.Equal(t.RedactJSON(history), history)
		if t.size <= MaxInline && block != nil {
			t.lookInPayload(decompress(nil, block))
		}
		traces = append(traces, &t)
		return nil
	})
	return traces, read, err
}

const contentByID = contentParts + `c.id = ? ORDER BY p.number`

const finalStatuses = `'sent', 'failed', 'canceled', 'suppressed'`

// redactSearch leaves the lines after the subject, which are the recipients.
func (t *trace) redactSearch(search string) string {
	subject, _, _ := strings.Cut(search, "\n")
	return t.Redact(subject) + search[len(subject):]
}

func (t *trace) lookInPayload(payload []byte) {
	if t.lane == Mail {
		t.inPayload = t.InPayload(payload)
	} else {
		t.inPayload = !bytes.Equal(t.RedactJSON(payload), payload)
	}
}

// readRest looks in what takes reads of its own: a large payload, and shared content.
func (e *erasure) readRest(ctx context.Context, t *trace) error {
	if t.size > MaxInline {
		payload, err := e.Payload(ctx, t.id)
		switch {
		case err == nil:
			t.lookInPayload(payload)
		case errors.Is(err, errDamaged):
			t.inPayload = t.lane == Mail // what is left of it may name anybody
		case !errors.Is(err, ErrNotFound):
			return err
		}
	}
	for _, id := range contentIDsIn(t.contentIDs) {
		if _, known := e.contents[id]; !known {
			content, err := e.joinParts(e.query(ctx, contentByID, int64(id)))
			if errors.Is(err, ErrUnavailable) {
				return err
			}
			e.contents[id] = errors.Is(err, errDamaged) || e.In(content)
		}
		t.inPayload = t.inPayload || e.contents[id]
	}
	return nil
}

func (e *erasure) rewrite(traces []*trace) error {
	if len(traces) == 0 {
		return nil
	}
	return e.redacting(func(tx *txn) error {
		for _, t := range traces {
			if err := unlessNotFound(e.rewriteOne(tx, t)); err != nil {
				return err
			}
		}
		return nil
	})
}

// rewriteOne reads again what may have changed, under locks that keep outcomes, retries and other erasures waiting.
func (e *erasure) rewriteOne(tx *txn, t *trace) error {
	id := int64(t.id)
	var status Status
	var summary, history []byte
	var search string
	if err := unlessNotFound(tx.query(`SELECT status, history FROM results WHERE id = ? {lock}`, id).one(&status, &history)); err != nil {
		return err
	}
	if err := tx.query(`SELECT summary, search FROM messages WHERE id = ? {lock}`, id).one(&summary, &search); err != nil {
		return err
	}
	if err := tx.dropBlocksOf([]ID{t.id}); err != nil {
		return err
	}
	if clean := t.RedactJSON(history); !bytes.Equal(clean, history) {
		if _, err := tx.exec(`UPDATE results SET history = ? WHERE id = ?`, clean, id); err != nil {
			return err
		}
	}
	if clean := t.RedactSummary(summary); !bytes.Equal(clean, summary) || t.redactSearch(search) != search {
		if _, err := tx.exec(`UPDATE messages SET summary = ?, search = ? WHERE id = ?`, clean, t.redactSearch(search), id); err != nil {
			return err
		}
	}
	// Mail that ended just now may have made a webhook which the scan has passed.
	if t.unsent || !status.Final() {
		e.unsent[t.id] = true
		e.postpone(tx, t.id)
	}
	switch {
	case !t.inPayload:
	case t.lane != Mail || status == Failed:
		return e.rewritePayload(tx, t)
	case status.Final():
		_, err := tx.deletePayloads([]ID{t.id})
		return err
	}
	return nil
}

// rewritePayload lets an alert, a webhook or a dead letter go out without the address.
func (e *erasure) rewritePayload(tx *txn, t *trace) error {
	id := int64(t.id)
	var contentIDs []byte // as another erasure may have left them
	if err := tx.query(`SELECT content_ids FROM payloads WHERE id = ? {lock}`, id).one(&contentIDs); err != nil {
		return err
	}
	payload, err := e.joinParts(tx.query(payloadParts, id, id))
	var kept, released []byte
	var naming [][]byte
	releasedSize := 0
	for _, contentID := range contentIDsIn(contentIDs) {
		if !e.contents[contentID] {
			kept = appendContentID(kept, contentID)
		} else if err == nil {
			var content []byte
			content, err = e.joinParts(tx.query(contentByID, int64(contentID)))
			released, naming, releasedSize = appendContentID(released, contentID), append(naming, content), releasedSize+len(content)
		}
	}
	switch {
	case errors.Is(err, errDamaged):
		payload = nil
	case err != nil:
		return err
	case t.lane == Mail:
		payload = t.RedactPayload(payload, naming)
	default:
		payload = t.RedactJSON(payload)
	}
	if payload == nil {
		_, err := tx.deletePayloads([]ID{t.id})
		return err
	}
	parts := compress(payload)
	if _, err := tx.exec(`UPDATE payloads SET payload = ?, content_ids = ? WHERE id = ?`, parts[0].block, kept, id); err != nil {
		return err
	}
	_, err = tx.exec(`UPDATE messages SET size = shared_size + ?, shared_size = shared_size - ? WHERE id = ?`,
		int64(len(payload)-releasedSize), int64(releasedSize), id)
	if err != nil {
		return err
	}
	if err := tx.replaceParts(t.id, parts[1:]); err != nil {
		return err
	}
	return tx.releaseContent(map[ID][]byte{t.id: released})
}
