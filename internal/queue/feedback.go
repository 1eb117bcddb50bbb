package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"mailq/internal/store"
)

// feedbackAtOnce is how many events share a commit: enough that a slow disk does not set the pace, and few enough that
// accepts barely wait.
const feedbackAtOnce = 500

// keepUnnamed is how long feedback that has only a relay's id waits for an outcome with that id. After that it is taken
// to be about mail that mailq did not send.
const keepUnnamed = 15 * time.Minute

// RecordFeedback returns once the events are on disk, with all that comes of them. It ignores repeats, and what is not
// about a recipient of mail that is still kept. An event that is ahead of its send's outcome takes effect after that.
func (q *EmailQueue) RecordFeedback(ctx context.Context, events []Feedback) error {
	for chunk := range slices.Chunk(events, feedbackAtOnce) {
		notices := make([]store.Notice, len(chunk))
		for i, f := range chunk {
			notices[i].Feedback = f
		}
		if err := q.recordNotices(ctx, notices); err != nil {
			return err
		}
	}
	return nil
}

// recordNotices reads the messages and works out their revisions here, to spare the writer that work. The commit only
// checks that the messages have not changed meanwhile.
func (q *EmailQueue) recordNotices(ctx context.Context, notices []store.Notice) error {
	about, err := q.byMessage(ctx, notices)
	if err != nil {
		return err
	}
	var early, done []store.Notice
	for _, n := range about[0] {
		if n.RelayID != "" && n.Waited(q.Now()) < keepUnnamed {
			early = append(early, n)
		} else {
			done = append(done, n)
		}
	}
	delete(about, 0)
	messages, err := q.store.Reported(ctx, slices.Collect(maps.Keys(about)))
	if err != nil {
		return err
	}
	var revisions []*store.Revision
	for _, m := range messages {
		if m.Claimed {
			early = append(early, about[m.ID]...)
		} else if revision := q.revision(m, about[m.ID]); revision != nil {
			revisions = append(revisions, revision)
		} else {
			continue
		}
		delete(about, m.ID)
	}
	for _, useless := range about {
		done = append(done, useless...)
	}
	if revisions == nil && early == nil && !slices.ContainsFunc(done, store.Notice.IsStored) {
		return nil
	}
	added, err := q.store.Revise(revisions, early, done, q.config.Announce)
	// After an error the commit may have worked all the same.
	if early != nil || slices.ContainsFunc(revisions, func(r *store.Revision) bool { return !r.Recorded }) {
		q.noticesDue.note(q.Now().Add(store.MinNoticeWait))
	}
	if err != nil {
		return err
	}
	q.noteAdded(added)
	for _, r := range revisions {
		if r.Recorded {
			q.noteRevision(ctx, r)
		}
	}
	return nil
}

// byMessage groups notices. Those whose message is not known are under 0.
func (q *EmailQueue) byMessage(ctx context.Context, notices []store.Notice) (map[ID][]store.Notice, error) {
	var names []store.RelayID
	for _, n := range notices {
		if n.Message == 0 {
			names = append(names, store.RelayID{Relay: n.Relay, ID: n.RelayID})
		}
	}
	named, err := q.store.MessagesNamed(ctx, names)
	about := map[ID][]store.Notice{}
	for _, n := range notices {
		id := cmp.Or(n.Message, named[store.RelayID{Relay: n.Relay, ID: n.RelayID}])
		about[id] = append(about[id], n)
	}
	return about, err
}

// revision is nil if the notices add nothing.
func (q *EmailQueue) revision(m *store.Reported, notices []store.Notice) *store.Revision {
	job := &Job{JobRow: &m.JobRow}
	h, r := job.history(), &store.Revision{Was: m, Notices: notices, Status: m.Status, Failure: m.Failure}
	failed, changed := h.failures(m.Failure), false
	for _, n := range notices {
		if to := h.subjectOf(n.Feedback, m.MaybeSent); to != nil && q.applyReport(r, job, to, n.Feedback) {
			changed = true
		}
	}
	if !changed {
		return nil
	}
	switch m.Status {
	case Sent, Failed:
		r.Status, r.Failure, r.OtherFailures = h.sumUp(m.Failure)
		r.FailsAnew = !slices.Equal(failed, h.failures(m.Failure))
	case store.Requeued:
		r.Status = Queued // its history has had the fresh start now
	}
	r.History = h.encoded()
	return r
}

// applyReport adds feedback to a history, and what follows from it to a revision. It reports false for a repeat.
func (q *EmailQueue) applyReport(r *store.Revision, job *Job, to *progress, f Feedback) bool {
	h, known := job.history(), to.strongestReport(f.Kind)
	firstOfMessage := !h.reported(f.Kind)
	report := h.addReport(to, f)
	if report == nil || report.Superseded {
		return report != nil
	}
	if firstOfMessage && f.Kind != Delivered {
		r.Counted = append(r.Counted, f.Kind)
	}
	// A provider and a mailbox may both report one bounce. The second is news only if it is the first to suppress.
	if known != nil && (known.suppresses() || !report.suppresses()) {
		return true
	}
	if f.Kind == Delivered && to.withFeedback().Status == Bounced {
		return true // it is out of date
	}
	if report.suppresses() || f.Kind == Delivered {
		// A report can seem older than its send, since other servers' clocks lag or give whole seconds.
		at := report.At
		if sentAt := h.sentAt(to); sentAt.After(at) {
			at = sentAt
		}
		r.Evidence = append(r.Evidence, store.Evidence{Kind: f.Kind, App: job.Owner, Address: to.Address, Message: job.ID, At: at})
	} else if f.Kind == Bounced {
		r.Evidence = append(r.Evidence, store.Evidence{Kind: Failed, App: job.Owner, Address: to.Address, Message: job.ID})
	}
	if q.config.Hook != nil {
		event := Event{Job: job, At: q.Now(), Status: f.Kind, Cause: report.Cause, Reply: report.Reply, Recipient: to.Address, NoSuchAddress: report.NoSuchAddress && !report.Unproven}
		r.Then = append(r.Then, q.followUps(event)...)
	}
	return true
}

func (q *EmailQueue) noteRevision(ctx context.Context, r *store.Revision) {
	if q.metrics.countRevision(r); r.Counted != nil {
		q.noteSetback(r.Was.Owner)
	}
	if r.PausedBulk {
		q.log.Warn("bulk job paused: too much of it has bounced", "id", r.Was.Bulk)
		q.recallMail(ctx)
	}
	if r.FailsAnew && r.Status == Failed {
		q.noteDeath(Mail)
		q.log.Warn("dead letter", "id", r.Was.ID, "lane", Mail, "reason", r.Reason, "cause", r.Cause)
	}
}

// retryNotices applies the feedback that came early. It sleeps while there is none.
func (q *EmailQueue) retryNotices(ctx context.Context) {
	q.noticesDue.note(q.Now()) // an earlier run may have left some
	q.noticesDue.run(ctx, q.Now, func() {
		q.persist(ctx, "record feedback", func() error {
			for {
				notices, next, err := q.store.DueNotices(ctx)
				if err != nil || notices == nil {
					q.noticesDue.note(next)
					return err
				}
				if err := q.recordNotices(ctx, notices); err != nil {
					return err
				}
			}
		})
	})
}
