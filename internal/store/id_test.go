package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"mailq/internal/store"
)

func TestNewIDsAreUUIDsThatTellTheirTime(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		id := n.add(store.Draft{})
		parsed, err := uuid.Parse(id.String())
		ok(t, err)
		equal(t, "version", parsed.Version(), 7)
		equal(t, "variant", parsed.Variant(), uuid.RFC4122)
		equal(t, "its time", id.Time(), n.get(id).CreatedAt)
		equal(t, "the time that others read", time.Unix(parsed.Time().UnixTime()), id.Time().Truncate(time.Millisecond))
	})
}

func TestIDsAreReadBackAndSortAsText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		a := store.ID(rapid.Int64Range(1, 1<<63-2).Draw(t, "a"))
		b := store.ID(rapid.Int64Range(int64(a)+1, 1<<63-1).Draw(t, "b"))
		for _, text := range []string{b.String(), strings.ToUpper(b.String())} {
			if parsed, err := store.ParseID(text); parsed != b {
				t.Fatalf("%s is read as %v, %v", text, parsed, err)
			}
		}
		if len(a.String()) == len(b.String()) && a.String() >= b.String() {
			t.Fatalf("%v sorts after %v", a, b)
		}
	})
}

func TestAnIDHasOneSpelling(t *testing.T) {
	t.Parallel()
	const old = "01ccb2f1a4e5b001"
	id, err := store.ParseID(old)
	ok(t, err)
	equal(t, "an id of format 2", id.String(), old)
	equal(t, "its time", id.Time().UTC().Format(time.DateOnly), "2027-01-02")

	text := (id + 1<<61).String()
	for _, other := range []string{
		"", "0000000000000000", "-1ccb2f1a4e5b001", "+1ccb2f1a4e5b001", old[1:], "21ccb2f1a4e5b001", uuid.Nil.String(), uuid.Max.String(),
		text[:24] + "000000000000", "urn:uuid:" + text, strings.ReplaceAll(text, "-", ""), "49a3999c-0ce1-4ea6-ab68-afcd6dc2e794",
	} {
		_, err := store.ParseID(other)
		fails(t, err, store.ErrNotFound)
	}
}
