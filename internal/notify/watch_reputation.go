package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mailq/internal/queue"
)

// A riskRate is a rate of bounces or complaints at which providers put an account under review, or suspend it.
type riskRate struct {
	noun, verb string
	count      func(queue.Period) int
	percent    float64
	fewest     int // events, below which a rate may be chance
	advice     string
}

var riskRates = []riskRate{
	{"bounce", "bounced", func(p queue.Period) int { return p.Bounced }, 5, 8,
		"The admin page groups the bounces by cause. Look for an old list, or a form that takes any address."},
	{"complaint", "was reported as spam", func(p queue.Period) int { return p.Complained }, 0.1, 3,
		"Send only to people who asked for it, and give such mail a topic, so that they can unsubscribe."},
}

const (
	// An alert comes at the first share of a riskRate, and its recovery below the second.
	alertShare, recoveryShare = 0.8, 0.6
	leastSent                 = 200 // in 24 hours, for an alert
	// reviewEvery is for a rate that is high, since it also falls as time passes and mail is sent.
	reviewEvery = 5 * time.Minute
)

// A reputation is what a watcher knows of one app's rates.
type reputation struct {
	incidents []incident // one for each of riskRates
	seen      time.Time  // the latest bounce or complaint that has been checked
	reviewAt  time.Time  // zero while all rates are low
}

// checkReputations asks the database only about apps that have had a bounce or a complaint.
func (w *Watcher) checkReputations(ctx context.Context) (err error) {
	for app, last := range w.queue.LastSetbacks() {
		r := w.reputations[app]
		if r == nil {
			r = &reputation{}
			for _, risk := range riskRates {
				r.incidents = append(r.incidents, incident{name: risk.noun + "s of " + app})
			}
			w.reputations[app] = r
		}
		if last.Equal(r.seen) && (r.reviewAt.IsZero() || w.queue.Now().Before(r.reviewAt)) {
			continue
		}
		if failure := errors.Join(w.checkRates(ctx, app, r), w.checkPausedBulk(ctx)); failure != nil {
			err = failure
		} else {
			r.seen = last
		}
	}
	return err
}

func (w *Watcher) checkRates(ctx context.Context, app string, r *reputation) error {
	hours, err := w.queue.AppActivity(ctx, []string{app}, 24)
	if err != nil {
		return err
	}
	now, name := w.queue.Now(), cmp.Or(app, "the admin key")
	r.reviewAt = time.Time{}
	for i, risk := range riskRates {
		sent, count := 0, 0
		for _, hour := range hours[app] {
			sent, count = sent+hour.Sent, count+risk.count(hour)
		}
		percent := 100 * float64(count) / float64(max(sent, count, 1))
		state := fmt.Sprintf("In the last 24 hours it sent %s, and had %s.", counted(sent, "email"), counted(count, risk.noun))
		if count < risk.fewest || percent < recoveryShare*risk.percent {
			err = errors.Join(err, w.close(ctx, &r.incidents[i], fmt.Sprintf("The %s rate of %s is low again", risk.noun, name), state))
			continue
		}
		if r.reviewAt = now.Add(reviewEvery); sent >= leastSent && percent >= alertShare*risk.percent {
			err = errors.Join(err, w.open(ctx, &r.incidents[i], now, Alert{
				Level: Warning, Title: fmt.Sprintf("%.3g%% of the mail of %s %s", percent, name, risk.verb),
				Message: fmt.Sprintf("%s Providers may suspend an account from %g%%.\n%s", state, risk.percent, risk.advice),
			}))
		}
	}
	return err
}

// checkPausedBulk tells of the jobs that have paused themselves. Its mark is the time up to which they have been told of.
func (w *Watcher) checkPausedBulk(ctx context.Context) error {
	const name = "paused bulk"
	mark, err := w.queue.Mark(ctx, name)
	if err != nil {
		return err
	}
	jobs, last, err := w.queue.PausedByBounces(ctx, time.UnixMicro(mark))
	if err != nil || len(jobs) == 0 {
		return err
	}
	var lines strings.Builder
	for _, job := range jobs {
		fmt.Fprintf(&lines, "%s of %s: %s of %s bounced.\n", job.ID, cmp.Or(job.Owner, "the admin key"), number(job.Mail.Bounced), counted(job.Mail.Gone(), "email"))
	}
	lines.WriteString("\nThe rest waits until someone resumes or cancels the job on its page.")
	return w.announce(ctx, name, mark, last.UnixMicro(), Alert{Level: Error, Title: "Bounces have paused " + counted(len(jobs), "bulk job"), Message: lines.String()})
}
