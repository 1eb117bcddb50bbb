package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// A Hash is the SHA-256 of a Content's bytes.
type Hash = [sha256.Size]byte

// Content is bytes that many messages may share: an attachment, a bulk job's text, a version of a template.
//
// List it in Draft.Shared and write its Hash into the draft's payload; Store.Content then finds it by the message's
// owner and that hash. It is stored once for each owner, in the commit of the first message that lists it, and
// deleted with the payload of the last. So every draft must list all that it needs, stored already or not.
//
// Make it once and use it for any number of drafts, owners and goroutines: it is then compressed at most once.
type Content struct {
	// Cached content is held once for all messages, as a compiled template is, and so adds to no message's size.
	Cached bool

	hash       Hash
	data       []byte
	compressed func() []part
}

// NewContent takes data with its SHA-256, which the caller has needed for the payload. Nobody may change data afterwards.
func NewContent(hash Hash, data []byte) *Content {
	return &Content{hash: hash, data: data, compressed: sync.OnceValue(func() []part { return compress(data) })}
}

// Hash is the name under which Store.Content finds c.
func (c *Content) Hash() Hash { return c.hash }

// Content reads shared content from the database. It returns ErrNotFound once no payload of that owner uses it.
func (s *Store) Content(ctx context.Context, owner string, hash Hash) ([]byte, error) {
	return s.joinParts(s.reader.query(ctx, contentParts+`c.hash = ? AND c.owner = ? ORDER BY p.number`, hash[:], owner))
}

const contentParts = `SELECT p.number, p.payload, p.file, c.size FROM contents c CROSS JOIN parts p WHERE p.id = c.id AND `

type contentKey struct {
	owner string
	hash  Hash
}

const contentQuery = `SELECT id FROM contents WHERE hash = ? AND owner = ?`

// hasContent reports whether content seems to be stored, so that pack need not prepare it. It is only a hint, since the
// writer checks again, so it gives up on a slow database. Content whose file is lost or damaged counts as missing, so
// that the next message which brings those bytes repairs it.
func (s *Store) hasContent(key contentKey, data []byte) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var id int64
	if s.query(ctx, contentQuery, key.hash[:], key.owner).one(&id) != nil {
		return false
	}
	if s.files == nil || len(data) < minFileSize {
		return true
	}
	var file string
	var size int
	err := s.query(ctx, `SELECT file, length(payload) FROM parts WHERE id = ? ORDER BY number DESC LIMIT 1`, id).one(&file, &size)
	// A backup has a single byte in place of a file that was lost.
	return err == nil && (size > 1 || file != "" && fileHolds(s.files.path(file), data))
}

func fileHolds(path string, data []byte) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	buffer := make([]byte, 64<<10)
	for want := range slices.Chunk(data, len(buffer)) {
		if n, _ := io.ReadFull(file, buffer[:len(want)]); !bytes.Equal(buffer[:n], want) {
			return false
		}
	}
	return true
}

// The column payloads.content_ids lists the content that a payload uses, in eight bytes each.
func appendContentID(list []byte, id ID) []byte {
	return binary.BigEndian.AppendUint64(list, uint64(id))
}

func contentIDsIn(list []byte) (ids []ID) {
	for encoded := range slices.Chunk(list, 8) {
		ids = append(ids, ID(binary.BigEndian.Uint64(encoded)))
	}
	return ids
}

// useContent records that a message uses its draft's content, and returns what its payload's row keeps of that.
func (tx *txn) useContent(message ID, d *Draft, p *packed) (contentIDs []byte, err error) {
	var used []ID
	for _, c := range d.Shared {
		key := contentKey{d.Owner, c.hash}
		id, held := tx.contents[key]
		if !held {
			if id, err = tx.holdContent(d.Owner, c, p.contents[key]); err != nil {
				return nil, err
			}
			tx.contents[key] = id
		}
		if !slices.Contains(used, id) {
			used, contentIDs = append(used, id), appendContentID(contentIDs, id)
			tx.insert(`content_uses (content_id, id)`, int64(id), int64(message))
		}
	}
	return contentIDs, nil
}

// holdContent stores content unless it is there, and keeps other nodes from deleting it before this commit.
func (tx *txn) holdContent(owner string, c *Content, parts []part) (id ID, err error) {
	for {
		err := tx.query(contentQuery+` {lock_against_deletion}`, c.hash[:], owner).one((*int64)(&id))
		if err == nil && parts != nil && len(c.data) >= minFileSize && !tx.store.Shared() {
			return id, tx.replaceParts(id, parts) // hasContent found its file lost or damaged
		}
		if !errors.Is(err, ErrNotFound) {
			return id, err
		}
		id = tx.store.ids.next(tx.now)
		added, err := tx.exec(`INSERT INTO contents (id, owner, hash, size) VALUES (?, ?, ?, ?) ON CONFLICT (hash, owner) DO NOTHING`,
			int64(id), owner, c.hash[:], int64(len(c.data)))
		if err != nil {
			return 0, err
		}
		if added == 0 {
			continue // another node has just stored it
		}
		if parts == nil {
			parts = c.compressed()
		}
		return id, tx.addParts(id, parts)
	}
}

func (tx *txn) replaceParts(id ID, parts []part) error {
	if _, err := tx.exec(`DELETE FROM parts WHERE id = ?`, int64(id)); err != nil {
		return err
	}
	return tx.addParts(id, parts)
}

// releaseContent ends the uses of deleted payloads, given as each one's content_ids, and deletes what has no other.
func (tx *txn) releaseContent(payloads map[ID][]byte) error {
	users := map[ID][]ID{}
	for message, contentIDs := range payloads {
		for _, id := range contentIDsIn(contentIDs) {
			users[id] = append(users[id], message)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(users)) {
		_, err := tx.exec(`DELETE FROM content_uses WHERE content_id = ? AND id IN `+placeholders(len(users[id])),
			append([]any{int64(id)}, idArgs(users[id])...)...)
		if err == nil {
			err = unlessNotFound(tx.deleteIfUnused(id))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteIfUnused returns ErrNotFound for content that stays. Each statement sees what was committed while the
// one before it waited for its lock.
func (tx *txn) deleteIfUnused(id ID) error {
	const unused = ` FROM contents WHERE id = ? AND (SELECT max(id) FROM content_uses WHERE content_id = contents.id) IS NULL`
	for _, step := range []string{
		// Nodes that delete take turns, or each might leave the content to the other. Accepts pass this lock.
		`SELECT id FROM contents WHERE id = ? {lock_against_writers}`,
		// This one waits for the accepts that are about to use it.
		`SELECT id` + unused + ` {lock}`,
		`DELETE` + unused + ` RETURNING id`,
	} {
		if err := tx.query(step, int64(id)).one(new(int64)); err != nil {
			return err
		}
	}
	_, err := tx.exec(`DELETE FROM parts WHERE id = ?`, int64(id))
	return err
}
