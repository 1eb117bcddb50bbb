package queue

import (
	"cmp"
	"slices"
	"time"

	"mailq/internal/breaker"
)

// An Outcome is a sender's report on one send. The zero Outcome says that all pending recipients got the job.
type Outcome struct {
	Began time.Time // zero means just now
	Reply string    // the other side's words, if it took the job for anybody
	// RelayID is the other side's name for what it took, if later feedback may name the job by that alone.
	RelayID string
	// Fault is why nobody got it. Or else Faults has an entry for each of the first pending recipients, which is
	// nil for those that did.
	Fault  *breaker.Fault
	Faults []*breaker.Fault
	Reason Reason        // of the dead letter, if it comes to that and the usual ones would not do
	Wait   time.Duration // before the job's next send, at least
}

// maxUnconfirmed is how many copies may be out when none has been confirmed.
const maxUnconfirmed = 2

// judge shows the breaker a send, records what it did for each recipient, and decides what becomes of the job.
func (o *outlet) judge(job *Job, outcome Outcome) verdict {
	now, h := time.Now(), job.history()
	tried, faults := h.pending(), outcome.Faults
	if faults == nil {
		faults = slices.Repeat([]*breaker.Fault{outcome.Fault}, len(tried))
	}
	send := breaker.Send{Job: int64(job.ID), Stream: job.Stream(), Began: cmp.Or(outcome.Began, now)}
	for i, f := range faults {
		send.Results = append(send.Results, breaker.Result{Address: tried[i].Address, Fault: f, Streak: &tried[i].Streak})
	}
	// A job that is no longer ours may have been erased, and a pause would show its address.
	if o.dispatcher.queue.leases.Holds(job.JobRow) && o.breaker.Record(now, send) {
		o.breakerChanged()
	}

	reply := outcome.Reply
	for i, f := range faults {
		if r := tried[i]; f == nil {
			r.Status, r.Reply, r.Cause, job.MaybeSent = Sent, outcome.Reply, "", true
		} else {
			reply = cmp.Or(reply, f.Reply)
			o.blame(job, r, f, outcome.Wait > 0)
		}
	}
	if reply != "" {
		h.add(Attempt{At: o.dispatcher.queue.Now().UTC(), Relay: o.Name, Reply: reply})
	}
	v := o.decide(job)
	if v.relayID = outcome.RelayID; v.action != deliver {
		v.wait, v.reason = max(v.wait, outcome.Wait), cmp.Or(outcome.Reason, v.reason)
	}
	return v
}

// blame applies a fault to one recipient. One that is neither failed nor deferred is tried again at once.
func (o *outlet) blame(job *Job, r *progress, f *breaker.Fault, mustWait bool) {
	if f.Blame == breaker.Nobody && !mustWait {
		return
	}
	r.Reply, r.Cause = f.Reply, f.Cause
	if f.Blame == breaker.Lost {
		r.Unconfirmed, job.MaybeSent = r.Unconfirmed+1, true
	}
	switch {
	case f.Blame == breaker.Own && f.Permanent, r.Unconfirmed >= maxUnconfirmed:
		r.Status = Failed
	case f.Blame == breaker.Own:
		r.Deferred = charged
	case f.Blame == breaker.Nobody, f.Blame == breaker.Down:
		r.Deferred = spared
	case o.holdsRecipient(job, r):
		r.Deferred = spared
		job.history().excuse(r)
	case f.Blame != breaker.Lost:
		switch o.breaker.Rule(time.Now(), job.Stream(), r.Streak) {
		case breaker.Final:
			r.Status = Failed
		case breaker.BackOff:
			r.Deferred = charged
		case breaker.Spare:
			r.Deferred = spared
		}
	}
}

func (o *outlet) holdsRecipient(job *Job, r *progress) bool {
	return o.breaker.Hold(job.Stream().Group().To(r.Address), false) != nil
}

// decide turns the states of a job's recipients into the verdict on the job.
func (o *outlet) decide(job *Job) verdict {
	h := job.history()
	waiting := h.waiting()
	if len(waiting) == 0 {
		return h.ending()
	}
	job.Group = o.dispatcher.groupOf(job)
	hold := o.hold(job)
	if hold == nil && len(h.pending()) > 0 {
		return verdict{action: goOn}
	}
	worst := *slices.MaxFunc(waiting, func(a, b *progress) int { return int(a.Deferred - b.Deferred) })
	for _, r := range waiting {
		r.Deferred = notDeferred
	}
	v := verdict{action: postpone, cause: worst.Cause, reply: worst.Reply}
	switch {
	case worst.Deferred == charged:
		if v.action, v.reason = retry, Exhausted; worst.Streak.Permanent {
			v.reason = Rejected
		}
	case hold != nil && o.dispatcher.hasOutletFor(job.Track):
		v.action = goOn
	case hold == nil && worst.Streak.Tries > 0:
		v.wait = o.dispatcher.queue.unchargedWait(time.Since(worst.Streak.Since))
	}
	return v
}

// ending is the verdict on a job for which no recipient waits.
func (h *history) ending() verdict {
	for _, r := range h.those(func(r *progress) bool { return r.Withheld }) {
		r.Status = Sent
	}
	for _, r := range h.Recipients {
		if r.Status == Failed {
			return verdict{action: fail, reason: r.ownReason(), cause: r.Cause, reply: r.Reply}
		}
	}
	if h.allSuppressed() {
		return verdict{action: suppress}
	}
	return verdict{action: deliver}
}
