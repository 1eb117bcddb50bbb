package store

import "context"

// addPayload stores the payload and the shared content of the ith of some packed drafts.
func (tx *txn) addPayload(id ID, d *Draft, p *packed, i int) error {
	contentIDs, err := tx.useContent(id, d, p)
	if err != nil {
		return err
	}
	tx.insert(`payloads (id, payload, content_ids)`, int64(id), p.payloads[i][0].block, contentIDs)
	return tx.addParts(id, p.payloads[i][1:])
}

func (tx *txn) deletePayloads(ids []ID) (int, error) {
	these, args := ` WHERE id IN `+placeholders(len(ids)), idArgs(ids)
	if _, err := tx.exec(`DELETE FROM parts`+these, args...); err != nil {
		return 0, err
	}
	deleted := map[ID][]byte{}
	err := tx.query(`DELETE FROM payloads`+these+` RETURNING id, content_ids`, args...).each(func(scan scanner) error {
		var id ID
		var contentIDs []byte
		err := scan((*int64)(&id), &contentIDs)
		deleted[id] = contentIDs
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(deleted), tx.releaseContent(deleted)
}

// Payload returns ErrNotFound once retention has removed it.
func (s *Store) Payload(ctx context.Context, id ID) ([]byte, error) {
	return s.joinParts(s.reader.query(ctx, payloadParts, int64(id), int64(id)))
}

const payloadParts = `SELECT -1 AS number, p.payload, '', m.size - m.shared_size FROM payloads p JOIN messages m ON m.id = p.id WHERE p.id = ?
	UNION ALL SELECT number, payload, file, 0 FROM parts WHERE id = ? ORDER BY number`
