package store_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"mailq/internal/store"
)

func TestEraseBesideOtherWorkLeavesASoundFileWithNoTrace(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	const people = 8
	random := rand.New(rand.NewPCG(1, 1))
	address := func(person int) string { return fmt.Sprintf("erased%d@example.org", person) }
	mail := make([]store.Draft, 1500)
	for i := range mail {
		to := "kept@example.org" // so that pages stay in use
		if random.IntN(4) > 0 {
			to = address(random.IntN(people))
		}
		mail[i] = filled(store.Draft{Recipients: []string{to}, Payload: bytes.Repeat([]byte(to), 1<<random.IntN(7))})
	}
	n.addAll(mail)

	var others sync.WaitGroup
	others.Go(func() { n.workAtRandom(random, 100) })
	for person := range people {
		_, err := n.Erase(t.Context(), address(person))
		ok(t, err)
	}
	others.Wait()
	var verdict string
	ok(t, n.direct().QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	equal(t, "the integrity check", verdict, "ok")
	n.close()
	content, err := os.ReadFile(n.options.Database)
	ok(t, err)
	equal(t, "traces", bytes.Count(content, []byte("erased")), 0)
}

func TestErasedRejectedRowsLeaveNoByteInTheFile(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	const people, batches, rowsEach = 40, 60, 100
	random := rand.New(rand.NewPCG(120, 1)) // few seeds make SQLite leave a copy behind; this one does
	address := func(person int) string { return fmt.Sprintf("erased%d@example.org", person) }
	n.startBulk("file")
	claim := n.claimBulk()
	for batch := range batches {
		rejected := make([]store.Rejection, rowsEach)
		for i := range rejected {
			rejected[i] = store.Rejection{Row: batch*rowsEach + i + 1, Address: "kept@example.org", Cause: strings.Repeat("x", random.IntN(80))}
			if random.IntN(4) > 0 {
				rejected[i].Address = address(random.IntN(people))
			}
		}
		ok(t, n.advanceBulk(claim, (batch+1)*rowsEach, rejected...))
	}
	for person := range people {
		_, err := n.Erase(t.Context(), address(person))
		ok(t, err)
	}
	n.close()
	content, err := os.ReadFile(n.options.Database)
	ok(t, err)
	equal(t, "the others are still there", bytes.Contains(content, []byte("kept@example.org")), true)
	equal(t, "traces", len(regexp.MustCompile(`erased\d`).FindAll(content, -1)), 0)
}

func TestErasedReceiptsLeaveNoByteInTheFile(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	const start = `"bo@example.org  ,` // a whole number of base64's groups
	const owner = "b"                  // with some owners' keys SQLite leaves no copy behind; with this one's it does
	for key := range 400 {
		note := strings.Repeat("x", key*key%500) + `"`
		if key%2 == 0 {
			note = start + note
		}
		_, _, err := n.Accept(store.Acceptance{Once: store.NewOnce(owner, fmt.Sprint(key), []byte{1}), Note: []byte(note)})
		ok(t, err)
	}
	traces := func() int {
		content, err := os.ReadFile(n.options.Database)
		ok(t, err)
		return bytes.Count(content, base64.StdEncoding.AppendEncode(nil, []byte(start)))
	}
	n.close()
	equal(t, "stored", traces() >= 200, true)
	n = n.reopen()
	_, err := n.Erase(t.Context(), "bo@example.org")
	ok(t, err)
	var verdict string
	ok(t, n.direct().QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	equal(t, "the integrity check", verdict, "ok")
	n.close()
	equal(t, "traces", traces(), 0)
}
