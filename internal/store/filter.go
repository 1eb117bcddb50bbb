package store

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Pending is for filters only: mail that is Queued or Delayed.
const Pending Status = "pending"

// A Filter picks messages. Zero fields pick everything.
type Filter struct {
	IDs     []ID
	Lane    Lane
	Owner   string  // the app that the caller is limited to
	App     *string // the app that the caller asks for, which may be the one with the empty name
	Bulk    ID
	Status  Status  // Sent takes in Delivered and Complained, and Failed takes in Bounced
	Exactly bool    // unless this is set
	Reason  Reason  // of any recipient
	Cause   string  // likewise
	Address string  // a whole recipient address, in any letter case
	Text    string  // part of a subject or address
	Matches []Match // must all hold

	Since, Until time.Time // accepted at or after, and before
	// These bound the time of the last outcome, and include it.
	OutcomeSince, OutcomeBy time.Time

	After  ID // later in the list than this
	Before ID // earlier in the list than this
	// ByFailure lists dead letters by when they failed. CursorAt is then that time of After or Before.
	ByFailure bool
	CursorAt  time.Time

	within idRange // set by the search index
}

// matches are all its tests of text.
func (f Filter) matches() []Match {
	matches := slices.Clip(f.Matches)
	if f.Address != "" {
		matches = append(matches, Match{toAddress(f.Address)})
	}
	if f.Text != "" {
		matches = append(matches, Match{InSubjectOrAddress(f.Text)})
	}
	return matches
}

// A selection is a query being put together. Its tables are m (messages), r (results) and j (jobs).
type selection struct {
	from       string
	id         string // the id column of the table that leads
	at         string // the time column by which it is ordered before that, if any
	below      ID     // where inBatches starts, unless that is at the newest
	conditions []string
	args       []any
}

func (s *selection) where(condition string, args ...any) {
	s.conditions, s.args = append(s.conditions, condition), append(s.args, args...)
}

func (s *selection) sql() string {
	return ` FROM ` + s.from + ` WHERE ` + strings.Join(s.conditions, ` AND `)
}

func (s *selection) orderBy(direction string) string {
	if s.at == "" {
		return ` ORDER BY ` + s.id + direction
	}
	return ` ORDER BY ` + s.at + direction + `, ` + s.id + direction
}

// selection leads with the table whose index narrows the search most. CROSS JOIN holds SQLite to that order.
func (f Filter) selection(now time.Time) *selection {
	const results, jobs = ` LEFT JOIN results r ON r.id = m.id`, ` LEFT JOIN jobs j ON j.id = m.id`
	s := &selection{from: `messages m` + results + jobs, id: `m.id`}
	lane, failedAt := `m.lane`, `r.at`
	switch {
	case f.IDs != nil:
		s.where(`m.id {in_list}`, idList(f.IDs))
	case f.Bulk != 0 && !f.ByFailure:
	case f.ByFailure && f.Reason != "" && f.Cause != "":
		s.from, s.id, lane, failedAt = `failures fa CROSS JOIN `+s.from, `fa.id`, `fa.lane`, `fa.at`
		s.where(`fa.cause = ? AND fa.reason = ?`, storable(f.Cause), storable(string(f.Reason)))
	case f.Status.stored() == Failed, f.Status == Canceled, f.Status == Suppressed, f.Status == Delayed:
		s.from, s.id, lane = `results r CROSS JOIN messages m`+jobs, `r.id`, `r.lane`
	case f.Status == Queued, f.Status == Scheduled, f.Status == Pending:
		s.from, s.id = `jobs j CROSS JOIN messages m`+results, `j.id`
	}
	if f.ByFailure {
		s.at = failedAt
	}
	s.where(`m.id = ` + s.id)
	if f.Lane != "" {
		s.where(lane+` = ?`, storable(string(f.Lane)))
	}
	s.whereWithin(f, s.id)
	if s.id != `m.id` {
		s.whereWithin(f, `m.id`)
	} else if f.Status.Final() {
		s.whereWithin(f, `r.id`)
	}
	s.whereSender(f)
	s.whereTimes(f)
	s.whereCursor(`<`, f.After, f.CursorAt)
	s.whereCursor(`>`, f.Before, f.CursorAt)
	if status := f.Status.stored(); f.IDs != nil && status.Final() {
		s.where(`r.status || '' = ?`, string(status)) // appending keeps the status's index from leading
	} else {
		s.whereStatus(status, micros(now))
	}
	s.whereLastEvent(f)
	if f.Reason != "" || f.Cause != "" {
		s.where(`EXISTS (SELECT 1 FROM failures f WHERE f.id = `+s.id+` AND ? IN ('', f.reason) AND ? IN ('', f.cause))`,
			findable(string(f.Reason)), findable(f.Cause))
	}
	for _, match := range f.matches() {
		s.whereMatch(match)
	}
	return s
}

func direction(ascending bool) string {
	if ascending {
		return ``
	}
	return ` DESC`
}

// findable is storable, but never turns something into nothing, which would match everything.
func findable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// whereWithin is needed for each large table, since PostgreSQL does not carry a range across a join.
func (s *selection) whereWithin(f Filter, id string) {
	if f.within != (idRange{}) && f.IDs == nil {
		s.where(id+` BETWEEN ? AND ?`, int64(f.within.first), int64(f.within.last))
	}
}

func (s *selection) whereSender(f Filter) {
	if f.Owner != "" {
		s.where(`m.owner = ?`, storable(f.Owner))
	}
	if f.App != nil {
		s.where(`m.owner = ?`, findable(*f.App))
	}
	if f.Bulk != 0 {
		s.where(`m.bulk_id <> 0 AND m.bulk_id = ?`, int64(f.Bulk))
	}
}

// whereTimes also bounds the ids, which have an index. An id holds the time of acceptance, or one just after it.
func (s *selection) whereTimes(f Filter) {
	if !f.Since.IsZero() {
		first := idBoundAt(f.Since)
		s.where(`m.created_at >= ? AND `+s.id+` >= coalesce((SELECT min(id) FROM messages WHERE id >= ? AND id < ?), ?)`,
			micros(f.Since), int64(first-firstUUID), int64(firstUUID), int64(first))
	}
	if !f.Until.IsZero() {
		s.where(`m.created_at < ? AND `+s.id+` < ?`, micros(f.Until), int64(idBoundUntil(f.Until)))
	}
	at := cmp.Or(s.at, `r.at + 0`)
	if !f.OutcomeSince.IsZero() {
		s.where(at+` >= ?`, micros(f.OutcomeSince))
	}
	if !f.OutcomeBy.IsZero() {
		s.where(at+` <= ?`, micros(f.OutcomeBy))
	}
}

func idBoundUntil(t time.Time) ID { return idBoundAt(t.Add(time.Second)) }

// idBoundAt is firstIDAt for a time that may be later than ids reach.
func idBoundAt(t time.Time) ID {
	if t.After(maxID.Time()) {
		return maxID
	}
	return firstIDAt(t)
}

func (s *selection) whereCursor(side string, id ID, at time.Time) {
	switch {
	case id == 0:
	case s.at == "":
		s.where(s.id+side+`?`, int64(id))
	default:
		s.where(s.at+side+`= ? AND (`+s.at+side+`? OR `+s.id+side+`?)`, micros(at), micros(at), int64(id))
	}
}

// whereStatus spells out the conditions of the partial indexes, which a placeholder would hide.
func (s *selection) whereStatus(status Status, now int64) {
	switch status {
	case Sent:
		s.where(`r.status = 'sent'`)
	case Failed:
		if s.at == "" { // which picks the index that is in the order of the ids
			s.where(`r.status <> 'sent'`)
		}
		s.where(`r.status = 'failed'`)
	case Canceled:
		s.where(`r.status <> 'sent' AND r.status = 'canceled'`)
	case Suppressed:
		s.where(`r.status <> 'sent' AND r.status = 'suppressed'`)
	case Delayed:
		s.where(`r.status <> 'sent' AND r.status = 'delivery_delayed' AND j.first_due_at + 0 <= ?`, now)
	case Queued:
		s.where(`j.first_due_at + 0 <= ? AND coalesce(r.status, '') <> 'delivery_delayed'`, now)
	case Pending:
		s.where(`j.first_due_at + 0 <= ?`, now)
	case Scheduled:
		s.where(`j.first_due_at > ?`, now)
	}
}

func (s *selection) whereLastEvent(f Filter) {
	switch {
	case f.Status != f.Status.stored():
		s.where(`r.reason = ?`, string(f.Status))
	case f.Exactly && f.Status == Sent:
		s.where(`r.reason = ''`)
	case f.Exactly && f.Status == Failed:
		s.where(`r.reason <> 'bounced'`)
	}
}
