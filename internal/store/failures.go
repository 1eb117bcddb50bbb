package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"
)

// A Failure is why a dead letter failed, for one recipient or more.
type Failure struct {
	Reason Reason
	Cause  string
}

// A Problem is the dead letters that share a cause.
type Problem struct {
	Reason Reason
	Cause  string
	Count  int
	Latest time.Time
}

// recordFailures files a dead letter under each of its causes.
func (tx *txn) recordFailures(o *Settlement) {
	for _, f := range append([]Failure{{o.Reason, o.Cause}}, o.OtherFailures...) {
		tx.upsert(`failures (id, lane, owner, bulk_id, reason, cause, at)`, `ON CONFLICT DO NOTHING`,
			int64(o.Job.ID), string(o.Job.Lane), o.Job.Owner, int64(o.Job.Bulk), string(f.Reason), storable(f.Cause), micros(tx.now))
	}
}

func (tx *txn) deleteFailures(ids []ID) error {
	_, err := tx.exec(`DELETE FROM failures WHERE id IN `+placeholders(len(ids)), idArgs(ids)...)
	return err
}

// Problems groups a lane's dead letters that died in (since, until], each under its main cause alone. Zero times are no bounds.
func (s *Store) Problems(ctx context.Context, lane Lane, since, until time.Time) ([]Problem, error) {
	return s.problems(ctx, `results`, ` FROM results WHERE status = 'failed' AND lane = ? AND at > ? AND at <= ?`,
		storable(string(lane)), micros(since), cmp.Or(micros(until), math.MaxInt64))
}

// Causes groups the matching dead letters. One whose recipients failed for several causes counts under each.
func (s *Store) Causes(ctx context.Context, f Filter) ([]Problem, error) {
	if found := onlyDead(f).ofFailures(); found != nil && f.Reason == "" && f.Cause == "" {
		return s.problems(ctx, `m`, found.sql(), found.args...)
	}
	var all []Problem
	err := s.inParts(ctx, onlyDead(f), func(part Filter) (more bool, err error) {
		found := part.selection(s.Now())
		found.from += ` CROSS JOIN failures p`
		found.where(`p.id = m.id`)
		found.whereWithin(part, `p.id`)
		some, err := s.problems(ctx, `p`, found.sql(), found.args...)
		all = mergeProblems(append(all, some...))
		return true, err
	})
	return all, err
}

// problems groups the rows of one of a query's tables.
func (s *Store) problems(ctx context.Context, table, from string, args ...any) ([]Problem, error) {
	group := table + `.cause, ` + table + `.reason`
	problems, err := collect(s.query(ctx, `SELECT `+group+`, count(*), max(`+table+`.at)`+from+` GROUP BY `+group, args...),
		func(scan scanner, p *Problem) error { return scan(&p.Cause, &p.Reason, &p.Count, asTime(&p.Latest)) })
	return mergeProblems(problems), err
}

// mergeProblems adds up those with the same reason and cause, and puts the largest group first.
func mergeProblems(problems []Problem) []Problem {
	groups := map[Failure]Problem{}
	for _, p := range problems {
		group := groups[Failure{p.Reason, p.Cause}]
		groups[Failure{p.Reason, p.Cause}] = Problem{p.Reason, p.Cause, group.Count + p.Count, later(group.Latest, p.Latest)}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b Problem) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Reason, b.Reason))
	})
}

// ofFailures selects from the table failures alone, which is quicker than a join. It returns nil if the filter needs a
// column that this table lacks.
func (f Filter) ofFailures() *selection {
	known := Filter{Status: Failed, Lane: f.Lane, Owner: f.Owner, App: f.App, Bulk: f.Bulk, Reason: f.Reason, Cause: f.Cause, OutcomeBy: f.OutcomeBy, ByFailure: f.ByFailure}
	if f.Lane == "" || !reflect.DeepEqual(f, known) {
		return nil
	}
	found := &selection{from: `failures m`, at: `m.at`}
	found.where(`m.lane = ?`, storable(string(f.Lane)))
	found.whereSender(f)
	found.whereTimes(f)
	if f.Reason != "" {
		found.where(`m.reason = ?`, findable(string(f.Reason)))
	}
	if f.Cause != "" {
		found.where(`m.cause = ?`, findable(f.Cause))
	}
	return found
}
