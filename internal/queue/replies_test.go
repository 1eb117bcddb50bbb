package queue_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestRefusedMessageIsADeadLetterWithTheRelaysWords(t *testing.T) {
	r := withRelays(t).run()
	for stage, line := range map[smtptest.Stage]string{
		smtptest.MAIL: "552 5.3.4 Message size exceeds fixed limit",
		smtptest.RCPT: "553 5.7.1 <app@example.com>: Sender address rejected: not owned by user",
		smtptest.DATA: "554 5.3.4 Message too big",
		smtptest.Dot:  "554 Message rejected: Email address is not verified.",
	} {
		r.server.SetScript(answer(stage, line))
		record := r.awaitDead(r.send("refused"), queue.Rejected)
		equal(t, "the reply", record.Reply(), line)
		equal(t, "attempts", len(record.Attempts), 1)
		equal(t, "the relay", r.Relays()[0].Up(), true)
	}
}

func TestRecipientsOwnAddressCannotPauseTheRelay(t *testing.T) {
	r := withRelays(t, scripted(answer(smtptest.RCPT, "550 Domain throttle.example not found"))).run()
	r.awaitDead(r.send("odd", "ana@throttle.example"), queue.Rejected)
}

func TestDeferredMessageIsRetriedUntilItsAttemptsRunOut(t *testing.T) {
	r := withRelays(t, scripted(answer(smtptest.Dot, "451 4.3.0 Temporary local problem"))).run()
	equal(t, "attempts", len(r.awaitDead(r.send("deferred"), queue.Exhausted).Attempts), 3)
}

func TestEachRecipientHasItsOwnFate(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		const unknown = "550 5.1.1 User unknown"
		var greylisted atomic.Bool
		script := func(s smtptest.Step) (reply smtptest.Reply) {
			if s.Recipient == cy {
				reply.Line = unknown
			} else if s.Recipient == bo && !greylisted.Swap(true) {
				reply.Line = "450 4.2.0 Greylisted, try again later"
			}
			return reply
		}
		r := newRig(t, plan{Config: queue.Config{RetryMin: never}, database: database, relays: []relayPlan{scripted(script)}}).run()
		id := r.send("three", ana, bo, cy)
		r.await(id, queue.Delayed)
		inOrder(t, envelopes(r.server), ana)

		equal(t, "flushed", must(r.Flush(t.Context())), 1)
		record := r.awaitDead(id, queue.Rejected)
		inOrder(t, envelopes(r.server), ana, bo)
		equal(t, "the second", record.Recipients[1].Status, queue.Sent)
		equal(t, "the third", fmt.Sprintf("%+v", record.Recipients[2]),
			fmt.Sprintf("%+v", queue.Recipient{Address: cy, Status: queue.Failed, Reply: unknown, Cause: "The address does not exist", Reason: queue.Rejected}))

		r.server.SetScript(nil)
		_, _, err := r.RetryDead(t.Context(), queue.Filter{IDs: []queue.ID{id}})
		check(err)
		r.awaitSent(id)
		inOrder(t, envelopes(r.server), ana, bo, cy)
	})
}

func TestRecipientsPastTheRelaysLimitGoInFurtherTransactions(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{Config: queue.Config{MaxAttempts: 1}}).run()
	for _, line := range []string{"452 4.5.3 Too many recipients", "552 too many recipients"} {
		r.server.SetScript(when(func(s smtptest.Step) bool { return s.Stage == smtptest.RCPT && len(s.Recipients) == 1 }, line))
		r.awaitSent(r.send("three", ana, bo, cy))
	}
	inOrder(t, envelopes(r.server), ana, bo, cy, ana, bo, cy)
}

func TestRelayThatAlwaysHangsUpAfterTheDotGetsTwoCopies(t *testing.T) {
	r := withRelays(t, scripted(func(s smtptest.Step) smtptest.Reply {
		return smtptest.Reply{HangUp: s.Stage == smtptest.Dot, Keep: true}
	}))
	ids := r.sendMany(4)
	r.run()
	copies := map[string]int{}
	for _, id := range ids {
		copies[r.awaitDead(id, queue.Unconfirmed).Summary.MessageID] = 0
	}
	for _, m := range r.server.Messages() {
		copies[m.Header("Message-ID")]++
	}
	for id, n := range copies {
		equal(t, "copies of "+id, n, 2)
	}
}

func TestConnectionThatTheRelayClosesIsRedialledAtNoCost(t *testing.T) {
	t.Parallel()
	full := func(s smtptest.Step) bool { return s.Stage == smtptest.MAIL && s.Messages == 1 }
	for name, script := range map[string]smtptest.Script{
		"too many messages": when(full, "421 4.7.0 Too many messages on this connection"),
		"after the 250": func(s smtptest.Step) (reply smtptest.Reply) {
			if s.Stage == smtptest.Dot {
				reply = smtptest.Reply{Line: "250 Ok", HangUp: true}
			}
			return reply
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := withRelays(t, scripted(script))
			ids := r.sendMany(5)
			r.run()
			for _, id := range ids {
				equal(t, "attempts", len(r.await(id, queue.Sent).Attempts), 1)
			}
			inOrder(t, slices.Sorted(slices.Values(subjects(r.server))), "m0", "m1", "m2", "m3", "m4")
		})
	}
}

func TestIdleConnectionThatTimedOutIsRedialledAtNoCost(t *testing.T) {
	t.Parallel()
	for _, noPipelining := range []bool{false, true} {
		r := newRig(t, plan{relays: []relayPlan{{noPipelining: noPipelining}}}).run()
		r.awaitSent(r.send("first"))
		for _, parting := range []string{"", "451 4.4.2 Timeout waiting for data from client.", "451 Timeout waiting for data from client", "421 Bye"} {
			r.server.DropIdle(parting)
			equal(t, "attempts after "+parting, len(r.await(r.send("next"), queue.Sent).Attempts), 1)
		}
		equal(t, "copies, and connections", [2]int{len(r.server.Messages()), r.server.Connections().Total}, [2]int{5, 5})
	}
}

func TestWhatTheRelayDoesNotOfferIsRefusedWithoutSending(t *testing.T) {
	r := withRelays(t, relayPlan{Options: smtptest.Options{Extensions: []string{"PIPELINING", "SIZE 2000"}}}).run()
	for want, e := range map[string]mail.Email{
		"552 5.3.4 Not sent":              {Subject: "big", Text: new(strings.Repeat("word ", 500))},
		"553 5.6.7 Not sent: the sender":  {Subject: "from", From: "zoë@example.com"},
		"553 5.6.7 Not sent: the address": {Subject: "to", To: []string{"zoë@example.org", ana}},
	} {
		if got := r.awaitDead(r.post(e), queue.Rejected).Reply(); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	inOrder(t, envelopes(r.server), ana)
}

func TestSizeAndSMTPUTF8AreDeclared(t *testing.T) {
	r := withRelays(t).run()
	r.send("hello", "zoë@example.org")
	m := r.server.Wait(1)[0]
	inOrder(t, m.To, "zoë@example.org")
	inOrder(t, m.Params, "SIZE="+strconv.Itoa(len(m.Data)), "BODY=8BITMIME", "SMTPUTF8")
}

func TestLargeMessagesArriveWholeAmongSmallOnes(t *testing.T) {
	r := withRelays(t)
	large := mail.Email{Subject: "large", Text: new(strings.Repeat(".a line\n", 50_000))}
	ids := []queue.ID{r.send("small"), r.post(large), r.post(large), r.send("small")}
	r.run().awaitSent(ids...)
	inOrder(t, subjects(r.server), "small", "large", "large", "small")
	equal(t, "lines", strings.Count(string(r.server.Messages()[2].Data), "\n.a line\r"), 50_000)
}
