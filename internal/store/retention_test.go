package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

func TestRetentionTakesBodiesThenHistoryAndNeverUnsentMail(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		sent, canceled := n.addWith(store.Draft{}, store.Settlement{Status: store.Sent}), n.add(store.Draft{})
		n.cancel(only(canceled))
		dead := n.addWith(store.Draft{}, store.Settlement{Status: store.Failed})
		once := store.NewOnce("app", "key", []byte("request"))
		receipt, _, err := n.Accept(store.Acceptance{Drafts: drafts(1), Once: once})
		ok(t, err)
		unsent := []store.ID{
			receipt.IDs[0], n.hold(store.Draft{}).ID, n.add(store.Draft{ScheduledAt: n.inAnHour()}),
			n.addWith(store.Draft{}, store.Settlement{Status: store.Delayed, DueAt: n.inAnHour()}),
		}
		all := append([]store.ID{sent, canceled, dead}, unsent...)

		const moment = time.Microsecond
		for _, step := range []struct {
			keep            store.Retention
			records, bodies []store.ID
		}{
			{store.Retention{Bodies: time.Hour, History: time.Hour, Dead: time.Hour}, all, all},
			{store.Retention{Bodies: moment, History: time.Hour}, all, all[2:]},
			{store.Retention{Bodies: moment, History: moment}, all[2:], all[2:]},
			{store.Retention{Bodies: moment, History: moment, Dead: moment}, unsent, unsent},
		} {
			ok(t, n.Sweep(t.Context(), step.keep))
			sameIDs(t, "records", n.find(store.Filter{}), step.records...)
			sameIDs(t, "bodies", slices.DeleteFunc(slices.Clone(all), func(id store.ID) bool { return !n.hasPayload(id) }), step.bodies...)
		}
		equal(t, "totals", n.totals(), store.Totals{Unsent: 4})
		_, err = n.Receipt(t.Context(), once)
		ok(t, err)
	})
}

func TestEraseTakesAllToAnAddressWhateverItsState(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		toBo := store.Draft{Recipients: []string{"ana@example.org", "Bo@example.org"}}
		hook := filled(store.Draft{Lane: webhooks, Recipients: toBo.Recipients})
		erased := n.addAll(slices.Repeat([]store.Draft{filled(toBo)}, 200))
		erased = append(erased, n.addWith(toBo, store.Settlement{Status: store.Sent, Then: []store.Draft{hook}}), n.addWith(toBo, store.Settlement{Status: store.Failed}))
		inFlight := n.hold(toBo)
		kept := n.add(store.Draft{Subject: "bo@example.org", Recipients: []string{"ana@example.org", "jimbo@example.org"}})

		count, err := n.Erase(t.Context(), "bo@EXAMPLE.org")
		ok(t, err)
		equal(t, "erased", count, 203)
		equal(t, "a later outcome is recorded", n.settle(store.Settlement{Job: inFlight, Status: store.Sent, Then: []store.Draft{hook}}).Recorded, false)
		sameIDs(t, "left", n.find(store.Filter{}), kept)
		sameIDs(t, "left to the other recipient", n.find(store.Filter{Address: "ana@example.org"}), kept)
		equal(t, "a payload is left", slices.ContainsFunc(erased, n.hasPayload), false)
		equal(t, "totals", n.totals(), store.Totals{Unsent: 1})
		sameIDs(t, "claimed", jobIDs(n.claim(9)), kept)
	})
}

func TestEraseRacingWithRequeueLeavesNoJobBehind(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: testenv.Postgres(t)})
	peer := n.peer()
	for range 20 {
		n.addWith(store.Draft{}, store.Settlement{Status: store.Failed})
		requeued := make(chan error)
		go func() {
			_, _, err := peer.Requeue(t.Context(), store.Filter{}, nil)
			requeued <- err
		}()
		_, err := n.Erase(t.Context(), "ana@example.org")
		ok(t, errors.Join(err, <-requeued))
		equal(t, "totals", n.totals(), store.Totals{})
	}
}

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
