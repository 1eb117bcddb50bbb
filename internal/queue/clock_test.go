package queue_test

import (
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestClockThatGoesAheadAndIsCorrectedStopsNoMail(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"while running": false, "while stopped": true} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) {
				var ahead atomic.Int64
				relay := relayPlan{Options: smtptest.Options{InMemory: true, Script: refusing(smtptest.RCPT, bo, "450 4.2.0 Greylisted")}, perRecipient: time.Second}
				p := plan{
					Config: queue.Config{RetryMin: 10 * time.Second}, database: storetest.SQLite(t), relays: []relayPlan{relay},
					clock: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
				}
				r := newRig(t, p).run()
				scheduled := r.post(mail.Email{Subject: "scheduled", ScheduledAt: "in 90 minutes"})
				ahead.Store(int64(time.Hour))
				ids := append([]queue.ID{r.send("backing off", bo)}, r.sendMany(8)...)
				ids = append(ids, r.post(mail.Email{Subject: "code", ExpiresIn: "1m"}))
				time.Sleep(2500 * time.Millisecond)

				if restart {
					r.close()
					ahead.Store(0)
					r = newRig(t, p).run()
				}
				ahead.Store(0)
				r.server.SetScript(nil)
				time.Sleep(time.Second)
				equal(t, "scheduled", must(r.Health(t.Context())).Scheduled, 1)
				ids = append(ids, r.send("afterwards"))
				time.Sleep(12 * time.Second)
				for _, id := range ids {
					equal(t, r.record(id).Summary.Subject, r.record(id).Status, queue.Sent)
				}
				time.Sleep(89 * time.Minute)
				equal(t, "the scheduled one", r.record(scheduled).Status, queue.Scheduled)
				time.Sleep(time.Minute)
				equal(t, "the scheduled one, at its time", r.record(scheduled).Status, queue.Sent)
			})
		})
	}
}
