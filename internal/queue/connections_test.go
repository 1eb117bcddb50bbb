package queue_test

import (
	"fmt"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestCapOnAConnectionsMessagesCostsNoAttempt(t *testing.T) {
	t.Parallel()
	for line, stage := range map[string]smtptest.Stage{
		"452 4.4.5 Maximum number of messages per session exceeded": smtptest.DATA,
		"451 Mails per session limit":                               smtptest.MAIL,
		"421 4.7.0 Too many messages on this connection":            smtptest.MAIL,
	} {
		for _, noPipelining := range []bool{false, true} {
			capped := scripted(when(func(s smtptest.Step) bool { return s.Stage == stage && s.Messages == 5 }, line))
			capped.noPipelining = noPipelining
			inWorld(t, fmt.Sprint(line, noPipelining), []relayPlan{capped}, func(t *testing.T, w *world) {
				all := w.good(200)
				w.wantWithin(4*time.Second, w.relay, all)
				for _, id := range all.ids {
					equal(t, "attempts", len(w.record(id).Attempts), 1)
				}
				w.atMost("refusals, since the cap is remembered", w.relay.offers()-200, 8)
			})
		}
	}
}

func TestManyRecipientsGoInTransactionsOfFifty(t *testing.T) {
	t.Parallel()
	var all []string
	for i := range 120 {
		all = append(all, fmt.Sprintf("%s%d@example.org", map[bool]string{true: "slow", false: "user"}[i < 55], i))
	}
	for name, script := range map[string]smtptest.Script{
		"all at once":           nil,
		"the first 55 put off":  refusing(smtptest.RCPT, "slow", "450 4.2.0 Greylisted"),
		"one of them hangs up":  refusing(smtptest.RCPT, "slow7@", "421 4.7.1 Messages to slow7@example.org deferred due to excessive volume"),
		"the relay takes fewer": when(func(s smtptest.Step) bool { return s.Stage == smtptest.RCPT && len(s.Recipients) == 20 }, "452 Too many"),
	} {
		inWorld(t, name, alone(script), func(t *testing.T, w *world) {
			id := w.post(mail.Email{Subject: "many", To: all[:40], Cc: all[40:80], Bcc: all[80:]})
			time.Sleep(time.Second)
			equal(t, "copies for the others", w.relay.got(all[55:]...), 65)
			w.relay.follow(nil)
			time.Sleep(10 * time.Second)
			equal(t, "the status", w.record(id).Status, queue.Sent)
			for _, to := range all {
				equal(t, "copies for "+to, w.relay.got(to), 1)
			}
			for _, m := range w.server.Messages() {
				w.atMost("recipients in a transaction", len(m.To), 50)
			}
		})
	}
}

func TestHighMailGoesWhileOtherMailHangsOnEveryConnection(t *testing.T) {
	t.Parallel()
	for limit, most := range map[int]int{0: 9, 2: 2, 3: 3, 8: 8, 20: 9} {
		for _, gap := range []time.Duration{0, 3 * roundTrip, time.Minute} {
			inWorld(t, fmt.Sprint(limit, " ", gap), []relayPlan{{limit: limit}}, func(t *testing.T, w *world) {
				w.relay.follow(hanging(t))
				w.mail(40, "stuck#@example.org", mail.Email{Priority: "low"})
				time.Sleep(gap)
				for range 2 {
					w.wantWithin(5*time.Second, w.relay, w.mail(10, anyone, mail.Email{Priority: "high"}))
				}
				equal(t, "connections", w.server.Connections().Peak, most)
			})
		}
	}
}

func TestReserveStaysClosedWhileMailMoves(t *testing.T) {
	t.Parallel()
	inWorld(t, "", alone(nil), func(t *testing.T, w *world) {
		w.wantWithin(4*time.Second, w.relay, w.mail(1200, anyone, mail.Email{Priority: "high"}))
		equal(t, "connections", w.server.Connections().Total, 8)
	})
}

func TestOneMessageThatHangsHoldsNoOther(t *testing.T) {
	t.Parallel()
	inWorld(t, "", alone(nil), func(t *testing.T, w *world) {
		w.relay.follow(hanging(t))
		w.good(30)
		w.mail(1, "stuck@example.org", mail.Email{})
		w.wantWithin(3*time.Second, w.relay, w.good(100))
	})
}

func TestRelayIsUpOnlyOnceItHasAnswered(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		slow, _, release := stall(t, smtptest.Greeting)
		w := newWorld(t, scripted(slow), scripted(answer(smtptest.Greeting, "554 Go away")))
		time.Sleep(time.Second)
		equal(t, "relays up", must(w.Health(t.Context())).RelaysUp(), 0)
		equal(t, "the backup's reply", w.Relays()[1].Stopped.Fault.Reply, "554 Go away")
		release()
		time.Sleep(time.Second)
		equal(t, "up", [2]bool{w.Relays()[0].Up(), w.Relays()[1].Up()}, [2]bool{true, false})
	})
}

func TestMailThatOnlyWaitsForItsRelayIsNeverBlamedForKills(t *testing.T) {
	t.Parallel()
	for _, lifetime := range []time.Duration{1500 * time.Millisecond, 4 * time.Second} {
		t.Run(lifetime.String(), func(t *testing.T) { killEach(t, lifetime) })
	}
}

func killEach(t *testing.T, lifetime time.Duration) {
	inFakeTime(t, func(t *testing.T) {
		p := plan{Config: queue.Config{RetryMax: time.Hour}, database: storetest.SQLite(t), relays: []relayPlan{{Options: smtptest.Options{InMemory: true, Script: hanging(t)}, connections: 2}}}
		var ids []queue.ID
		for kills := range 10 {
			r := newRig(t, p).run()
			if kills == 0 {
				ids = r.sendMany(6, "stuck@example.org")
			}
			time.Sleep(lifetime)
			check(r.store.Close()) // nothing more reaches the disk
			r.store = nil
			r.close()
		}
		p.relays[0].Script = nil
		newRig(t, p).run().awaitSent(ids...)
	})
}

func TestCapThatShowsAtRCPTOrTheDotIsLearntToo(t *testing.T) {
	t.Parallel()
	for _, stage := range []smtptest.Stage{smtptest.RCPT, smtptest.Dot} {
		inWorld(t, string(stage), alone(when(func(s smtptest.Step) bool { return s.Stage == stage && s.Messages >= 5 }, "452 4.7.0 Enough")), func(t *testing.T, w *world) {
			w.wantWithin(12*time.Second, w.relay, w.good(200))
			w.atMost("refusals", w.relay.offers()-200, 16)
		})
	}
}

func TestConnectionThatRefusesEverythingMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	for _, stage := range []smtptest.Stage{smtptest.RCPT, smtptest.Dot} {
		inWorld(t, string(stage), alone(when(func(s smtptest.Step) bool { return s.Stage == stage && s.Connection%3 == 0 }, "554 5.7.1 No")), func(t *testing.T, w *world) {
			w.wantWithin(time.Minute, w.relay, w.good(60))
		})
	}
}

func TestConnectionLimitIsUsedAndKept(t *testing.T) {
	t.Parallel()
	inWorld(t, "", []relayPlan{{connections: 3}}, func(t *testing.T, w *world) {
		w.wantWithin(time.Second, w.relay, w.good(30))
		w.stop()
		equal(t, "connections", w.server.Connections(), smtptest.Connections{Total: 3, Peak: 3, Quits: 3})
	})
}

func TestLoneMessagesShareTheOpenConnection(t *testing.T) {
	t.Parallel()
	inWorld(t, "", alone(nil), func(t *testing.T, w *world) {
		for range 10 {
			w.wantWithin(time.Second, w.relay, w.good(1))
		}
		equal(t, "connections", w.server.Connections().Total, 1)
	})
}

func TestOneConnectionTooManyClosesAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	for stage, line := range map[smtptest.Stage]string{
		smtptest.Greeting: "421 Too many concurrent SMTP connections",
		smtptest.Dot:      "432 4.3.2 Concurrent connections limit exceeded",
	} {
		takesTwo := scripted(when(func(s smtptest.Step) bool { return s.Stage == stage && s.Connection > 2 }, line))
		takesTwo.connections = 3
		inWorld(t, string(stage), []relayPlan{takesTwo}, func(t *testing.T, w *world) {
			w.wantWithin(5*time.Second, w.relay, w.good(40))
			equal(t, "connections", w.server.Connections().Total, 3)
		})
	}
}
