package queue

import (
	"slices"
	"time"

	"mailq/internal/store"
)

// The priorities of jobs. Lower goes first.
const (
	High = iota
	Normal
	Low
)

// A Job is a message that this node has claimed.
type Job struct {
	*store.JobRow
	past       *history
	isolation  func()        // ends its being tried alone
	spacing    time.Duration // its app's rate when it was claimed
	appDeleted bool          // whether its app was deleted then
	isProbe    bool          // it goes although a pause holds its group

	suppressed []Recipient // those that Feed.screen has taken out since the claim
}

func (j *Job) history() *history {
	if j.past == nil {
		j.past = readHistory(j.History, j.Status, j.Recipients)
	}
	return j.past
}

// Pending returns the addresses that are next to be tried. An Outcome follows their order.
func (j *Job) Pending() (addresses []string) {
	for _, r := range j.history().pending() {
		addresses = append(addresses, r.Address)
	}
	return addresses
}

// Suspect reports whether the job has drawn a fault that was not plainly its own, or lost a reply.
func (j *Job) Suspect() bool {
	return slices.ContainsFunc(j.history().Recipients, func(r progress) bool { return r.Streak.Begun() || r.Unconfirmed > 0 })
}

// staysDue keeps a claimed job due, even if the clock has gone back since the claim.
func (j *Job) staysDue(now time.Time) { j.DueAt = earlier(j.DueAt, now) }

// untouched is the settlement that gives a job back as it was.
func (j *Job) untouched() store.Settlement {
	return store.Settlement{Job: j.JobRow, Status: j.Status, DueAt: j.DueAt, MaybeSent: j.MaybeSent}
}
