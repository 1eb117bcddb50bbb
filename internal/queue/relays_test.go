package queue_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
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
		t.Run(name, func(t *testing.T) {
			r := withLongWaits(t, relayPlan{Options: smtptest.Options{Script: c.script}, connections: 2}, relayPlan{}).run()
			r.awaitSent(r.sendMany(c.messages)...)
			equal(t, "copies at the backup", len(r.servers[1].Messages()), c.messages)

			r.server.SetScript(nil)
			must(r.Flush(t.Context()))
			testenv.Eventually(t, "a probe to be due", func() bool {
				pause := r.Relays()[0].Stopped
				return pause == nil || pause.Fault.Blame != breaker.Down && time.Until(pause.NextProbe) <= 0
			})
			r.awaitSent(r.send("back"))
			inOrder(t, subjects(r.server), "back")
			equal(t, "the preferred relay is up", r.Relays()[0].Up(), true)
		})
	}
}

func TestStuckRelayOfOneDomainDoesNotHoldBackAnother(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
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
	r := withRelays(t, relayPlan{connections: 4, perRecipient: brief})
	r.sendMany(5, ana, bo, cy)
	start := time.Now()
	r.run().server.Wait(5)
	// The last message waits for twelve recipients, less the slack of a timer.
	if took := time.Since(start); took < 11*brief {
		t.Errorf("15 recipients went in %v", took)
	}
}

func TestConnectionLimitIsUsedAndKept(t *testing.T) {
	script, _, release := stall(t, smtptest.MAIL)
	r := withRelays(t, relayPlan{Options: smtptest.Options{Script: script}, connections: 3}).run()
	ids := r.sendMany(30)
	r.server.WaitForConnections("three connections", func(c smtptest.Connections) bool { return c.Open == 3 })
	release()
	r.awaitSent(ids...)
	r.stop()
	equal(t, "connections", r.server.Connections(), smtptest.Connections{Total: 3, Peak: 3, Quits: 3})
}

func TestLoneMessagesShareTheOpenConnection(t *testing.T) {
	r := withRelays(t, relayPlan{connections: 8}).run()
	for range 10 {
		r.awaitSent(r.send("lone"))
		testenv.Eventually(t, "its sender to be done", func() bool { return !r.LocalState(queue.Mail).Busy })
	}
	equal(t, "connections", r.server.Connections().Total, 1)
}

func TestOneConnectionTooManyClosesAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	for stage, line := range map[smtptest.Stage]string{
		smtptest.Greeting: "421 Too many concurrent SMTP connections",
		smtptest.Dot:      "432 4.3.2 Concurrent connections limit exceeded",
	} {
		t.Run(string(stage), func(t *testing.T) {
			// The first two connections wait for the third to be refused, so that there is a third.
			hold, _, release := stall(t, smtptest.Dot)
			release = sync.OnceFunc(release)
			r := withLongWaits(t, relayPlan{connections: 3, Options: smtptest.Options{Script: func(s smtptest.Step) smtptest.Reply {
				if s.Connection <= 2 {
					return hold(s)
				} else if s.Stage == stage {
					release()
				}
				return answer(stage, line)(s)
			}}}).run()
			r.awaitSent(r.sendMany(40)...)
			equal(t, "copies", len(r.server.Messages()), 40)
			equal(t, "connections", r.server.Connections().Total, 3)
		})
	}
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
