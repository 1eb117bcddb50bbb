package queue_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestMailFailsOverAndReturnsToThePreferredRelay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script   smtptest.Script
		messages int
	}{
		"lone, at the greeting": {answer(smtptest.Greeting, "421 4.3.2 Service not available"), 1},
		"lone, at the dot":      {answer(smtptest.Dot, "454 Throttling failure: Daily message quota exceeded."), 1},
		"many, at the greeting": {answer(smtptest.Greeting, ""), 20},
		"many, at the dot":      {answer(smtptest.Dot, "550 5.1.8 Access denied, bad outbound sender"), 20},
	} {
		inWorld(t, name, backed(c.script), func(t *testing.T, w *world) {
			w.wantWithin(5*time.Second, w.backup, w.good(c.messages))
			time.Sleep(time.Minute) // the pauses grow long

			w.relay.follow(nil)
			must(w.Flush(t.Context()))
			time.Sleep(10 * roundTrip)
			w.wantWithin(10*roundTrip, w.relay, w.good(1))
			equal(t, "copies at the preferred relay", w.relay.got(), 1)
			equal(t, "it is up", w.Relays()[0].Up(), true)
		})
	}
}

func TestStuckRelayOfOneDomainDoesNotHoldBackAnother(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		stuck, reached, release := stall(t, smtptest.Greeting)
		r := newRig(t, plan{database: database, relays: []relayPlan{
			{Options: smtptest.Options{Script: stuck}, domains: []string{"stuck.example"}},
			{domains: []string{"example.com"}},
		}}).run()
		held := r.enqueue(slices.Repeat([]queue.Draft{r.draft(mail.Email{Subject: "held", From: "app@Stuck.example", Priority: "high"})}, 30)...)
		<-reached
		r.awaitSent(r.sendMany(10)...)

		r.server.Down()
		r.awaitStopped()
		r.awaitSent(r.sendMany(10)...)

		release()
		r.server.Up()
		r.awaitSent(held...)
		equal(t, "copies at the first relay", len(r.server.Messages()), 30)
		equal(t, "copies at the second", len(r.servers[1].Messages()), 20)
	})
}

func TestSenderThatNoRelayServesIsRefused(t *testing.T) {
	r := withRelays(t, relayPlan{domains: []string{"other.example"}})
	_, err := r.admit(mail.Email{To: []string{ana}, Subject: "s", HTML: "b"})
	if refusal := (*input.Error)(nil); !errors.As(err, &refusal) || refusal.Message != `from: no relay serves the domain "example.com"` {
		t.Errorf("got %v", err)
	}
}

func TestRateLimitCountsRecipients(t *testing.T) {
	onFakeClock(t, plan{relays: []relayPlan{{connections: 4, perRecipient: time.Second}}}, func(t *testing.T, r *rig) {
		r.sendMany(5, ana, bo, cy)
		start := time.Now()
		r.run().server.Wait(5)
		equal(t, "the wait of the last message, which is behind twelve recipients", time.Since(start).Round(time.Second), 12*time.Second)
	})
}

func TestLargeMailAtAHangingRelayDoesNotHoldBackAnothers(t *testing.T) {
	script, reached, _ := stall(t, smtptest.MAIL)
	hanging := scripted(script)
	hanging.domains = []string{"stuck.example"}
	r := withRelays(t, hanging, relayPlan{}).run()
	huge := r.draft(mail.Email{From: "app@stuck.example", Subject: "huge", Text: new(strings.Repeat("Hello\n", 50_000))})
	huge.Shared = append(huge.Shared, store.NewContent(store.Hash{}, make([]byte, 32<<20))) // a whole budget
	r.enqueue(huge)
	<-reached
	r.awaitSent(r.post(mail.Email{Subject: "large", Text: new(strings.Repeat("Hello\n", 50_000))}))
	equal(t, "the hanging relay, which a timeout would have paused, is up", r.Relays()[0].Up(), true)
}
