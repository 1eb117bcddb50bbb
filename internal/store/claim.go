package store

import (
	"slices"
	"time"

	"mailq/internal/breaker"
)

// A Demand asks for the first due jobs of a track.
type Demand struct {
	Track
	From time.Time // no free job of the track is due earlier, so the search starts here
	Jobs int
	Rate Rate // the outlet's
	// AppSpacing is the app's own rate, if any. Any outlet may charge that for up to AppMaxRecipients at once.
	AppSpacing       time.Duration
	AppMaxRecipients int
	// AppDeleted has the jobs canceled instead, unless another node has just made the app anew.
	AppDeleted bool
	// Probe, if set, asks for a single due job: the one with the lowest score, and among equals the one due last. That
	// job moves to the head of its track, so that the next probe is a different one.
	Probe func(*JobRow) (doubts int)
	// Regroup, if set, says which group's track a job belongs in. Those of another are moved there, not claimed.
	Regroup func(*JobRow) breaker.Group
}

// A Claim is jobs that the caller now holds, and must settle.
type Claim struct {
	Jobs       []*JobRow
	Next       time.Time     // when there may be more to claim; zero if there is nothing
	RateWait   time.Duration // until the outlet's rate next lets a job go
	AppWait    time.Duration // and the app's
	SetApart   []*JobRow     // moved to other tracks, and not held
	BulkPaused bool          // the track is of a paused bulk job, so Jobs is empty
}

// Claim leases due jobs, in one commit for all demands. A rate that they share serves them in order.
func (s *Store) Claim(demands ...Demand) (claims []Claim, err error) {
	var jobs []*JobRow
	err = s.change(func(tx *txn) error {
		rates, err := tx.lockAllowances(demands)
		if err != nil {
			return err
		}
		claims, jobs = make([]Claim, len(demands)), nil
		for i, d := range demands {
			outlet, app := rates.of(d)
			if claims[i], err = tx.claim(d, outlet, app); err != nil {
				return err
			}
			claims[i].RateWait, claims[i].AppWait = outlet.wait(tx.now), app.wait(tx.now)
			jobs = append(jobs, claims[i].Jobs...)
		}
		if err := tx.saveAllowances(rates); err != nil {
			return err
		}
		return tx.leaseJobs(jobs)
	})
	for _, job := range jobs {
		job.Payload = decompress(nil, job.Payload)
	}
	return claims, err
}

const onTrack = `j.lane = ? AND j.owner = ? AND j.route = ? AND j.priority = ? AND j.pause_group = ?`

func (t Track) args(more ...any) []any {
	return append([]any{string(t.Lane), t.Owner, t.Route, int64(t.Priority), string(t.Group)}, more...)
}

// claim finds and locks the jobs for a demand. The caller leases them.
func (tx *txn) claim(d Demand, outlet, app *allowance) (claim Claim, err error) {
	if !d.From.IsZero() && outlet.wait(tx.now) > 0 {
		return Claim{Next: d.From}, nil
	}
	due := onTrack + ` AND j.due_at BETWEEN ? AND ?`
	if d.Lane == Mail {
		due += ` AND (SELECT value FROM registers WHERE name = 'paused') = 0`
	}
	order := `j.due_at, j.id`
	if d.Probe != nil {
		order, d.Jobs = `j.due_at DESC, j.id DESC`, 1
	}
	first := func(n, maxPayload int) ([]*JobRow, error) {
		return tx.freeJobs(maxPayload, due, order, n, d.args(micros(d.From), micros(tx.now))...)
	}
	found, err := first(d.Jobs, MaxInline)
	if err != nil {
		return claim, err
	}
	if d.AppDeleted && len(found) > 0 {
		if canceled, err := tx.cancelUnlessAppExists(found); canceled > 0 || err != nil {
			return Claim{Next: d.From}, err
		}
	}
	if slices.ContainsFunc(found, d.isDoubtful) {
		// A pause usually affects many jobs, so move a large batch now, and not a few with each claim.
		if found, err = first(setApartAtOnce, -1); err != nil {
			return claim, err
		}
		if claim.SetApart, err = tx.setApart(found, d.regrouping(found)); err != nil || len(claim.SetApart) > 0 || d.Probe == nil || len(found) == 0 {
			claim.Next = d.From
			return claim, err
		}
		found = []*JobRow{slices.MinFunc(found, func(a, b *JobRow) int { return d.Probe(a) - d.Probe(b) })}
	}
	bulk, err := tx.bulkStates(found)
	if err != nil {
		return claim, err
	}
	if slices.ContainsFunc(found, func(job *JobRow) bool { return bulk[job.Bulk].paused }) {
		return tx.holdPausedBulk(d, found, bulk)
	}
	claim.Jobs = tx.ration(found, d.Rate.Recipients, outlet, app)
	switch {
	case d.Probe != nil && len(found) > 0:
		claim.Next, err = tx.moveToHead(found[0])
	case len(claim.Jobs) < len(found):
		claim.Next = found[len(claim.Jobs)].DueAt
	case len(found) == d.Jobs:
		claim.Next = found[len(found)-1].DueAt
	default:
		err = tx.query(`SELECT min(j.due_at) FROM jobs j WHERE `+onTrack+` AND j.due_at > ?`, d.args(micros(tx.now))...).one(asTime(&claim.Next))
	}
	if err != nil {
		return claim, err
	}
	claim.Jobs, err = tx.withoutCanceledBulk(claim.Jobs, bulk)
	return claim, err
}

// freeJobs locks the first jobs that meet a condition and that nobody holds.
// The cast keeps SQLite from planning the query anew for each limit.
func (tx *txn) freeJobs(maxPayload int, condition, order string, limit int, args ...any) ([]*JobRow, error) {
	found := tx.query(`
		SELECT j.id, j.lane, j.route, j.priority, j.pause_group, j.domain, j.due_at, j.first_due_at, j.expires_at, j.maybe_sent,
			`+crashesSoFar+`, j.crashes_alone,
			m.owner, m.bulk_id, m.created_at, m.scheduled_at, m.recipients, m.summary, m.size, m.size - m.shared_size,
			CASE WHEN m.size - m.shared_size <= ? THEN (SELECT payload FROM payloads p WHERE p.id = j.id) END,
			coalesce(r.status, 'queued'), r.history, `+suppressionVersion+`
		FROM jobs j CROSS JOIN messages m LEFT JOIN results r ON r.id = j.id
		WHERE m.id = j.id AND `+condition+` AND `+isFree+`
		ORDER BY `+order+` LIMIT CAST(? AS BIGINT) {lock_free_jobs}`,
		slices.Concat([]any{int64(maxPayload)}, args, []any{tx.leasesEndedBy(), micros(tx.now), int64(limit)})...)
	var suppressions int64
	defer func() { tx.store.suppressed.noteVersion(suppressions) }()
	return collect(found, func(scan scanner, into **JobRow) error {
		var j JobRow
		var scheduled time.Time
		var recipients string
		err := scan((*int64)(&j.ID), (*string)(&j.Lane), &j.Route, &j.Priority, (*string)(&j.Group), &j.Domain,
			asTime(&j.DueAt), asTime(&j.FirstDueAt), asTime(&j.ExpiresAt), &j.MaybeSent, &j.Crashes, &j.CrashesAlone,
			&j.Owner, (*int64)(&j.Bulk), asTime(&j.Date), asTime(&scheduled), &recipients, &j.Summary, &j.Size, &j.ownSize,
			&j.Payload, (*string)(&j.Status), &j.History, &suppressions)
		j.Date, j.Recipients = later(j.Date, scheduled), lines(recipients)
		*into = &j
		return err
	})
}
