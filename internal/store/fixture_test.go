package store_test

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/outbox"
	"mailq/internal/store"
	"mailq/internal/testenv/storetest"
)

const webhooks store.Lane = "webhooks"

// A node is an open store, with shorthands that fail its test on any error.
type node struct {
	*store.Store
	t       *testing.T
	options store.Options
	close   func()
}

// conform runs a test on a new store of each kind.
func conform(t *testing.T, test func(t *testing.T, n *node)) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) { test(t, open(t, store.Options{Database: database})) })
}

func open(t *testing.T, options store.Options) *node {
	t.Helper()
	options.NewRedactor = outbox.NewRedactor
	s, err := store.Open(t.Context(), options)
	ok(t, err)
	n := &node{Store: s, t: t, options: options, close: sync.OnceFunc(func() { ok(t, s.Close()) })}
	t.Cleanup(n.close)
	for i := 0; i < 5 && s.Shared(); i++ { // as a running node does: one slow answer would leave its clock behind its peers'
		_, err = s.Poll(t.Context())
		ok(t, err)
	}
	return n
}

// peer is another node where the database allows one, and else the same.
func (n *node) peer() *node {
	if n.Shared() {
		return open(n.t, n.options)
	}
	return n
}

// reopen is a restart that settles nothing, as after a crash.
func (n *node) reopen() *node {
	n.close()
	return open(n.t, n.options)
}

// filled gives a draft what every draft has.
func filled(d store.Draft) store.Draft {
	if d.Lane == "" {
		d.Lane = store.Mail
	}
	if d.Recipients == nil {
		d.Recipients = []string{"ana@example.org"}
	}
	if d.Payload == nil {
		d.Payload = []byte("payload")
	}
	d.Summary = []byte("summary")
	return d
}

func drafts(n int) []store.Draft { return slices.Repeat([]store.Draft{filled(store.Draft{})}, n) }

func (n *node) add(d store.Draft) store.ID { return n.addAll([]store.Draft{filled(d)})[0] }

func (n *node) addAll(drafts []store.Draft) []store.ID {
	n.t.Helper()
	receipt, _, err := n.Accept(store.Acceptance{Drafts: drafts})
	ok(n.t, err)
	return receipt.IDs
}

// hold adds a message that is claimed from the start.
func (n *node) hold(d store.Draft) *store.JobRow {
	n.t.Helper()
	_, jobs, err := n.Accept(store.Acceptance{Drafts: []store.Draft{filled(d)}, Claimed: true})
	ok(n.t, err)
	return jobs[0]
}

// addWith adds a message that has had an outcome.
func (n *node) addWith(d store.Draft, o store.Settlement) store.ID {
	n.t.Helper()
	o.Job = n.hold(d)
	equal(n.t, "recorded", n.settle(o).Recorded, true)
	return o.Job.ID
}

func (n *node) demand(d store.Demand) store.Claim {
	n.t.Helper()
	if d.Lane == "" {
		d.Lane = store.Mail
	}
	claims, err := n.Claim(d)
	ok(n.t, err)
	return claims[0]
}

// claim takes from the tracks of the most urgent mail.
func (n *node) claim(jobs int) (claimed []*store.JobRow) {
	n.t.Helper()
	poll, err := n.Poll(n.t.Context())
	ok(n.t, err)
	for _, head := range poll.Heads {
		if head.Track == (store.Track{Lane: store.Mail, Owner: head.Owner, Group: head.Group}) && len(claimed) < jobs {
			claimed = append(claimed, n.demand(store.Demand{Track: head.Track, Jobs: jobs - len(claimed)}).Jobs...)
		}
	}
	return claimed
}

func (n *node) settle(o store.Settlement) store.Settlement {
	n.t.Helper()
	outcomes := []store.Settlement{o}
	ok(n.t, n.Settle(outcomes))
	return outcomes[0]
}

func (n *node) list(f store.Filter) []store.Record {
	n.t.Helper()
	records, err := n.List(n.t.Context(), f, 10_000)
	ok(n.t, err)
	return records
}

// find returns ids oldest first, as a test adds them.
func (n *node) find(f store.Filter) []store.ID {
	n.t.Helper()
	ids := recordIDs(n.list(f))
	slices.Reverse(ids)
	return ids
}

func (n *node) get(id store.ID) store.Record {
	n.t.Helper()
	records := n.list(only(id))
	if len(records) != 1 {
		n.t.Fatalf("%d records of %v", len(records), id)
	}
	return records[0]
}

func (n *node) hasPayload(id store.ID) bool {
	n.t.Helper()
	_, err := n.Payload(n.t.Context(), id)
	if !errors.Is(err, store.ErrNotFound) {
		ok(n.t, err)
	}
	return err == nil
}

func (n *node) cancel(f store.Filter) int {
	n.t.Helper()
	canceled, err := n.Cancel(n.t.Context(), f)
	ok(n.t, err)
	return canceled
}

func (n *node) totals() store.Totals {
	n.t.Helper()
	totals, err := n.Totals(n.t.Context(), store.Mail)
	ok(n.t, err)
	return totals
}

func (n *node) inAnHour() time.Time { return n.Now().Add(time.Hour) }

func only(ids ...store.ID) store.Filter { return store.Filter{IDs: ids} }

func jobIDs(jobs []*store.JobRow) (ids []store.ID) {
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func recordIDs(records []store.Record) (ids []store.ID) {
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func sameIDs(t *testing.T, what string, got []store.ID, want ...store.ID) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// direct reaches the database behind the store's back.
func (n *node) direct() *sql.DB {
	driver := "sqlite"
	if n.Shared() {
		driver = "pgx"
	}
	db, err := sql.Open(driver, n.options.Database)
	ok(n.t, err)
	n.t.Cleanup(func() { ok(n.t, db.Close()) })
	return db
}

func mentions(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one that says %q", err, words)
	}
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, size))).Read(data)
	return data
}

func (n *node) number(query string) (value int) {
	n.t.Helper()
	ok(n.t, n.direct().QueryRow(query).Scan(&value))
	return value
}
