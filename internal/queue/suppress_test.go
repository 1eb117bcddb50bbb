package queue_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func suppressingRig(t *testing.T, config queue.Config) *rig {
	config.TopicOf = func(summary []byte) string {
		if strings.Contains(string(summary), `"subject":"news"`) {
			return "news"
		}
		return ""
	}
	return newRig(t, inMemory(plan{Config: config})).run()
}

func (r *rig) suppress(address string, origin queue.Origin, topic string) {
	must(r.Suppress(r.t.Context(), []queue.Suppression{{App: "app", Address: address, Origin: origin, Topic: topic}}))
}

// passing sends one mail of each kind, and returns those that reached the relay.
func (r *rig) passing(to string, kinds ...string) string {
	var passed []string
	for _, kind := range kinds {
		d := r.draft(mail.Email{Subject: kind, To: []string{to}, Priority: map[string]string{"high": "high", "low": "low"}[kind]})
		if kind == "bulk" {
			d.Bulk = 1
		}
		before, id := len(r.server.Messages()), r.enqueue(d)[0]
		synctest.Wait()
		if len(r.server.Messages()) > before {
			passed = append(passed, kind)
		} else if status := r.record(id).Status; status != queue.Suppressed && status != queue.Failed {
			r.t.Fatalf("%s mail to %s did not go, yet is %s", kind, to, status)
		}
	}
	return strings.Join(passed, " ")
}

func TestEachOriginStopsItsKindsOfMail(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		r := suppressingRig(t, queue.Config{})
		for i, c := range []struct {
			origin      queue.Origin
			topic, pass string
		}{
			{queue.OriginBounce, "", "high"},
			{queue.OriginComplaint, "", "high high normal"},
			{queue.OriginUnsubscribe, "news", "high high normal low bulk"},
			{queue.OriginUnsubscribe, "offers", "high high normal low bulk news"},
			{queue.OriginManual, "news", "high high normal low bulk"},
			{queue.OriginManual, "", ""},
		} {
			to := fmt.Sprintf("n%d@example.org", i)
			r.suppress(strings.ToUpper(to), c.origin, c.topic)
			equal(t, fmt.Sprint(c.origin, " ", c.topic), r.passing(to, "high", "high", "normal", "low", "bulk", "news"), c.pass)
		}
	})
}

func TestABounceLetsTrialsThroughAndEndsADayAfterOneIsTaken(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		r := suppressingRig(t, queue.Config{})
		for _, address := range []string{ana, bo, cy} {
			r.suppress(address, queue.OriginBounce, "")
		}
		equal(t, "at once", r.passing(ana, "normal", "high", "high"), "high")
		r.server.SetScript(refusing(smtptest.RCPT, cy, "550 5.1.1 No such user"))
		r.passing(cy, "high")
		r.server.SetScript(nil)
		time.Sleep(23 * time.Hour)
		equal(t, "within the day", r.passing(ana, "normal", "high")+r.passing(cy, "high"), "")
		time.Sleep(time.Hour + time.Second)
		equal(t, "a day after a trial", r.passing(ana, "bulk", "normal", "normal"), "bulk normal normal")
		equal(t, "a day after a refused trial", r.passing(cy, "normal", "high", "high"), "high")
	})
}

func TestOtherMailGetsATrialEveryThirtyDays(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		p := inMemory(plan{database: storetest.SQLite(t)})
		r := newRig(t, p).run()
		r.suppress(ana, queue.OriginBounce, "")
		for _, c := range []struct {
			days time.Duration
			pass string
		}{{29, ""}, {1, "low"}} {
			r.close()
			time.Sleep(c.days * 24 * time.Hour)
			r = newRig(t, p).run()
			equal(t, "what passes", r.passing(ana, "bulk", "low", "normal"), c.pass)
		}
	})
}

func TestWaitingMailObeysALaterSuppressionAndTheOthersGetIt(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		var events []string
		r := suppressingRig(t, queue.Config{Hook: func(e queue.Event) []queue.Draft {
			if e.Status != queue.Scheduled {
				events = append(events, fmt.Sprint(e.Status, len(e.Suppressed())))
			}
			return nil
		}})
		some := r.post(mail.Email{Subject: "some", To: []string{ana, bo, cy}, ScheduledAt: "in 1 minute"})
		all := r.post(mail.Email{Subject: "all", To: []string{ana, cy}, ScheduledAt: "in 2 minutes"})
		r.suppress(ana, queue.OriginManual, "")
		must(r.Suppress(t.Context(), []queue.Suppression{
			{App: store.EveryApp, Address: cy, Origin: queue.OriginManual}, {App: "other", Address: bo, Origin: queue.OriginManual},
		}))
		time.Sleep(3 * time.Minute)
		inOrder(t, envelopes(r.server), bo)
		inOrder(t, events, "suppressed2", "sent2", "suppressed2")
		equal(t, "with one left", r.await(some, queue.Sent).Recipients[0].Status, queue.Suppressed)
		equal(t, "with none left", r.await(all, queue.Suppressed).Recipients[1].Origin, queue.OriginManual)
		equal(t, "totals", must(r.Totals(t.Context(), queue.Mail)), store.Totals{Sent: 1, Suppressed: 1})
	})
}
