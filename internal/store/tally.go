package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// unsent counts every job, whatever it waits for.
	unsent   Status = "unsent"
	accepted Status = "accepted"
)

// tallyShards is how many rows each count is spread over, so that writers on PostgreSQL rarely wait for one another.
const tallyShards = 64

// A tallyKey names a count. Its scope is a lane, NoRelay or a bulk job's id; for an app's mail it is empty, and owner
// is set. With minute 0 it counts what the scope holds now. Otherwise it counts what happened in that minute, or for an
// app in the hour that starts then.
type tallyKey struct {
	scope  string
	minute int64
	owner  string
}

type tally struct {
	Totals
	accepted, unsentBytes int
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func hourOf(t time.Time) int64 { return minuteOf(t) / 60 * 60 }

func (tx *txn) count(key tallyKey, job *JobRow, status Status, change int) {
	if key.scope == "" && job.Lane != Mail {
		return
	}
	t := tx.tallies[key]
	switch status {
	case accepted:
		t.accepted += change
	case unsent:
		if t.Unsent += change; key.scope == "" {
			t.unsentBytes += change * job.ownSize
		}
	case Sent:
		t.Sent += change
	case Failed:
		t.Failed += change
	case Canceled:
		t.Canceled += change
	case Suppressed:
		t.Suppressed += change
	case Bounced:
		t.Bounced += change
	case Complained:
		t.Complained += change
	}
	tx.tallies[key] = t
}

// countHeld changes how many messages of a status a job's lane and app hold.
func (tx *txn) countHeld(job *JobRow, status Status, change int) {
	tx.count(tallyKey{scope: string(job.Lane)}, job, status, change)
	tx.count(tallyKey{owner: job.Owner}, job, status, change)
}

func (tx *txn) countInBulk(job *JobRow, status Status, change int) {
	if job.Bulk != 0 {
		tx.count(tallyKey{scope: job.Bulk.String()}, job, status, change)
	}
}

func (tx *txn) thisHour(app string) tallyKey { return tallyKey{minute: hourOf(tx.now), owner: app} }

// countedColumns, in a statement on the table jobs or results, is what the counts need to know of a message.
func countedColumns(table string) string {
	of := func(column string) string {
		return `(SELECT ` + column + ` FROM messages m WHERE m.id = ` + table + `.id)`
	}
	return `id, lane, ` + of(`m.owner`) + `, ` + of(`bulk_id`) + `, ` + of(`size - shared_size`) + `, maybe_sent`
}

func scanCounted(scan scanner, j *JobRow, more ...any) error {
	return scan(append([]any{(*int64)(&j.ID), &j.Lane, &j.Owner, (*int64)(&j.Bulk), &j.ownSize, &j.MaybeSent}, more...)...)
}

func (tx *txn) countFinished(job *JobRow, status Status, reason Reason) {
	tx.countHeld(job, unsent, -1)
	tx.countEnding(job, status, reason, 1)
	if reason == ReasonBounced { // which was counted when it was reported
		status = Sent
	}
	tx.countHappened(job, status)
}

// countEnding changes how much mail stands at a result, in its bulk job too.
func (tx *txn) countEnding(job *JobRow, status Status, reason Reason, change int) {
	tx.countHeld(job, status, change)
	tx.countInBulk(job, status, change)
	if last := LastEvent(status, reason); last == Bounced || last == Complained {
		tx.countInBulk(job, last, change)
	}
}

// countHappened adds to the current minute and hour, from which nothing is ever taken back.
func (tx *txn) countHappened(job *JobRow, status Status) {
	tx.count(tallyKey{scope: string(job.Lane), minute: minuteOf(tx.now)}, job, status, 1)
	tx.count(tx.thisHour(job.Owner), job, status, 1)
	if job.Route == NoRelay {
		tx.count(tallyKey{scope: NoRelay, minute: minuteOf(tx.now)}, job, status, 1)
	}
}

// writeTallies comes last in a transaction, so that these busy rows are locked only briefly. Every node writes them in
// the same order, so that two cannot deadlock.
func (tx *txn) writeTallies() {
	shard := (2*int64(tx.store.ids.node) + int64(tx.writer)) % tallyShards
	for _, key := range slices.SortedFunc(maps.Keys(tx.tallies), func(a, b tallyKey) int {
		return cmp.Or(strings.Compare(a.scope, b.scope), cmp.Compare(a.minute, b.minute), strings.Compare(a.owner, b.owner))
	}) {
		t := tx.tallies[key]
		tx.upsert(`tallies (scope, minute, owner, shard, accepted, unsent, unsent_bytes, sent, failed, canceled, suppressed, bounced, complained)`,
			`ON CONFLICT (scope, minute, owner, shard) DO UPDATE SET accepted = tallies.accepted + excluded.accepted,
				unsent = tallies.unsent + excluded.unsent, unsent_bytes = tallies.unsent_bytes + excluded.unsent_bytes,
				sent = tallies.sent + excluded.sent, failed = tallies.failed + excluded.failed,
				canceled = tallies.canceled + excluded.canceled, suppressed = tallies.suppressed + excluded.suppressed,
				bounced = tallies.bounced + excluded.bounced, complained = tallies.complained + excluded.complained`,
			key.scope, key.minute, key.owner, shard,
			int64(t.accepted), int64(t.Unsent), int64(t.unsentBytes), int64(t.Sent), int64(t.Failed), int64(t.Canceled), int64(t.Suppressed),
			int64(t.Bounced), int64(t.Complained))
	}
}
