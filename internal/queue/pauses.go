package queue

import (
	"cmp"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

// ProbeNow cuts this node's pauses short.
func (q *EmailQueue) ProbeNow() {
	for _, o := range q.everyOutlet() {
		o.breaker.ProbeNow(time.Now())
		o.breakerChanged()
	}
}

// logPauses leaves out the recipient and the reply, which often quotes one.
func (o *outlet) logPauses(logged map[breaker.Group]breaker.Pause) map[breaker.Group]breaker.Pause {
	log, current := o.dispatcher.queue.log, map[breaker.Group]breaker.Pause{}
	for _, p := range o.breaker.Status(time.Now()).All() {
		current[p.Group] = p
		if _, known := logged[p.Group]; !known {
			reply := p.Fault.Code
			if p.Fault.Blame == breaker.Down { // no recipient had been named yet
				reply = p.Fault.Reply
			}
			log.Warn("paused", "via", o.Name, "holds", o.describe(p), "cause", p.Fault.Cause, "reply", reply, "advice", p.Fault.Advice)
		}
	}
	for group, p := range logged {
		if _, lasts := current[group]; !lasts && o.breaker.Hold(group, false) == nil {
			log.Info("no longer paused", "via", o.Name, "held", o.describe(p))
		}
	}
	return current
}

func (o *outlet) describe(p breaker.Pause) string {
	if o.Lane != Mail {
		p.Stream.Domain = "" // in other lanes it names a route, and not a sender
	}
	return Describe(p)
}

// Describe says what a pause holds, without naming a recipient.
func Describe(p breaker.Pause) string {
	level, s := p.Group.Level(), p.Stream
	if level == breaker.WholeOutlet || s.Domain == "" {
		return "everything"
	}
	text := [...]string{High: "high", Normal: "normal", Low: "low"}[s.Priority] + "-priority mail"
	if s.Bulk != 0 {
		text = "the mail of bulk job " + ID(s.Bulk).String()
	} else if s.App != "" {
		text += " of the app " + s.App
	}
	return text + " from " + s.Domain + map[breaker.Level]string{breaker.OneDomain: " to one domain", breaker.OneAddress: " to one address"}[level]
}

// A RelayPause is a pause, and the relay that it is at.
type RelayPause struct {
	Relay string
	breaker.Pause
}

// PausesHolding returns what keeps a message from going at each of its relays, or nothing if one would take it.
func (q *EmailQueue) PausesHolding(record Record) (pauses []RelayPause) {
	r, d := record.Record, q.dispatcherOf(record.track())
	if d == nil || r.Status.Final() {
		return nil
	}
	job := &Job{JobRow: &store.JobRow{
		Track: store.Track{Owner: r.Owner, Route: r.Domain, Priority: r.Priority}, Domain: r.Domain, Bulk: r.Bulk,
		Recipients: r.Recipients, Status: r.Status, History: r.History,
	}}
	job.Group = d.groupOf(job)
	free, held := d.outletsFor(job.Track)
	if free != nil {
		return nil
	}
	for _, c := range held {
		c.hold.NextProbe = cmp.Or(c.hold.NextProbe, c.outlet.breaker.NextDial())
		pauses = append(pauses, RelayPause{c.outlet.Name, c.hold.Pause})
	}
	return pauses
}
