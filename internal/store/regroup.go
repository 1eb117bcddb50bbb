package store

import (
	"slices"
	"time"

	"mailq/internal/breaker"
)

// isDoubtful reports whether a job should not simply be claimed: it belongs in another track, or a better probe may
// exist.
func (d Demand) isDoubtful(job *JobRow) bool {
	return d.Regroup != nil && d.Regroup(job) != d.Group || d.Probe != nil && d.Probe(job) > 0
}

// regrouping says which group each found job belongs in. That is Regroup's answer, with one exception: if a full batch
// holds no good probe, its jobs move to the suspects' track, so that the next probe reaches the jobs beyond them.
func (d Demand) regrouping(found []*JobRow) func(*JobRow) breaker.Group {
	allDoubtful := d.Probe != nil && len(found) == setApartAtOnce && !slices.ContainsFunc(found, func(job *JobRow) bool { return !d.isDoubtful(job) })
	return func(job *JobRow) breaker.Group {
		group := job.Group
		if d.Regroup != nil {
			group = d.Regroup(job)
		}
		if allDoubtful && group == job.Group {
			return group.Suspects()
		}
		return group
	}
}

// moveToHead makes a job due just before all others of its track, and returns that time. Settling the job stores it.
func (tx *txn) moveToHead(job *JobRow) (time.Time, error) {
	var head time.Time
	err := tx.query(`SELECT min(j.due_at) FROM jobs j WHERE `+onTrack, job.args()...).one(asTime(&head))
	job.DueAt = head.Add(-time.Microsecond)
	return job.DueAt, err
}

// setApartAtOnce is enough jobs that a slow disk does not set the pace, and few enough that accepts barely wait.
const setApartAtOnce = 2000

// setApart moves the jobs that regroup puts in another track, and returns them.
func (tx *txn) setApart(jobs []*JobRow, regroup func(*JobRow) breaker.Group) (moved []*JobRow, err error) {
	arrivals := map[breaker.Group][]ID{}
	for _, job := range jobs {
		if group := regroup(job); group != job.Group {
			job.Group = group
			moved, arrivals[group] = append(moved, job), append(arrivals[group], job.ID)
		}
	}
	for group, ids := range arrivals {
		for chunk := range slices.Chunk(ids, maxRows) {
			args := append([]any{string(group)}, idArgs(chunk)...)
			if _, err := tx.exec(`UPDATE {or_abort} jobs SET pause_group = ? WHERE id IN `+placeholders(len(chunk)), args...); err != nil {
				return nil, err
			}
		}
	}
	return moved, nil
}
