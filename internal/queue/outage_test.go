package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestOutageLongerThanTheRetryScheduleLosesNothing(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]smtptest.Script{
		"down":           nil,
		"wrong password": answer(smtptest.AUTH, "535 5.7.8 Authentication credentials invalid"),
		"not allowed":    answer(smtptest.Dot, "554 Access denied: User is not authorized to perform ses:SendRawEmail"),
	} {
		t.Run(name, func(t *testing.T) {
			const senders, pauses = 4, 6 // the retry schedule is two of them
			r := withRelays(t, relayPlan{Options: smtptest.Options{Auth: []string{"PLAIN"}, Script: script}, connections: senders})
			if script == nil {
				r.server.Down()
			}
			ids, start := r.sendMany(50), time.Now()
			r.run()
			probes := map[time.Time]bool{}
			testenv.Eventually(t, "several pauses", func() bool {
				probes[r.awaitStopped().NextProbe] = true
				return len(probes) > pauses
			})
			// Before the first pause, each sender may have dialled for two messages.
			if dials, most := r.server.Connections().Total, 2*senders+1+int(time.Since(start)/brief); dials > most {
				t.Errorf("%d connections, want at most %d: one for each pause", dials, most)
			}
			if r.server.SetScript(nil); script == nil {
				r.server.Up()
			}
			r.awaitSent(ids...)
			equal(t, "copies", len(r.server.Messages()), len(ids))
		})
	}
}

func TestWrongPasswordIsTriedOnceNotOnceForEachSender(t *testing.T) {
	wrong := relayPlan{Options: smtptest.Options{Auth: []string{"PLAIN"}, Script: answer(smtptest.AUTH, "535 5.7.8 No"), RoundTrip: roundTrip}, connections: 8}
	onFakeClock(t, plan{Config: queue.Config{RetryMin: never}, relays: []relayPlan{wrong}}, func(t *testing.T, r *rig) {
		r.sendMany(20)
		r.run()
		time.Sleep(900 * time.Millisecond) // the first pause lasts a second
		equal(t, "logins", len(r.server.Logins()), 1)
	})
}

func TestPoisonMessageDiesWhileTheOthersFlow(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stage  smtptest.Stage
		line   string
		reason queue.Reason
	}{
		{smtptest.MAIL, "", queue.Exhausted},
		{smtptest.DATA, "", queue.Exhausted},
		{smtptest.Dot, "", queue.Unconfirmed},
		{smtptest.RCPT, "550 5.7.1 Relaying denied", queue.Rejected},
		{smtptest.Dot, "421 4.3.0 Temporary System Problem", queue.Exhausted},
	} {
		t.Run(fmt.Sprint(c.stage, " ", c.line), func(t *testing.T) {
			poisoned := func(s smtptest.Step) bool { return s.Stage == c.stage && s.From == "poison@example.com" }
			r := withRelays(t, relayPlan{Options: smtptest.Options{Script: when(poisoned, c.line)}, connections: 2})
			poison := r.post(mail.Email{Subject: "poison", From: "poison@example.com"})
			others := r.sendMany(10)
			r.run().awaitSent(others...)
			sent := len(others)
			testenv.Eventually(t, "the poison to end", func() bool {
				r.awaitSent(r.send("more"))
				sent++
				return r.record(poison).Status.Final()
			})
			r.awaitDead(poison, c.reason)
			equal(t, "copies of the others", len(r.server.Messages()), sent)
		})
	}
}

func TestThrottlingEveryOtherMessageMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	var dots atomic.Int32
	script := when(func(s smtptest.Step) bool { return s.Stage == smtptest.Dot && dots.Add(1)%2 == 1 }, "454 Throttling failure: Maximum sending rate exceeded.")
	r := newRig(t, plan{Config: queue.Config{MaxAttempts: 1}, relays: []relayPlan{{Options: smtptest.Options{Script: script}, connections: 3}}}).run()
	r.awaitSent(r.sendMany(30)...)
	equal(t, "copies", len(r.server.Messages()), 30)
}

// chaos throws seeded faults, and notes what the client was told of each message.
type chaos struct {
	mu        sync.Mutex
	random    *rand.Rand
	confirmed map[string][]string // by subject and recipient: the 250s
	doubts    map[string]int      // likewise: dots that got no reply
	refused   map[string]bool     // by sender: it has had a 5xx
}

func (c *chaos) script(s smtptest.Step) (reply smtptest.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	faults := []string{"", "", "421 4.3.2 Going down", "451 4.3.0 Later", "452 4.5.3 Too many recipients", "454 Throttling", "550 No", "432 Too many connections"}
	if c.random.IntN(12) == 0 {
		reply.Line = faults[c.random.IntN(len(faults))]
		reply.HangUp = reply.Line == "" || c.random.IntN(5) == 0
		reply.Keep = reply.Line == "" && c.random.IntN(2) == 0
		c.refused[s.From] = c.refused[s.From] || reply.Line == "550 No"
	} else if s.Stage == smtptest.Dot {
		reply = smtptest.Reply{Line: fmt.Sprint("250 Ok ", c.random.Int64()), HangUp: c.random.IntN(20) == 0}
	}
	if s.Stage != smtptest.Dot {
		return reply
	}
	for _, to := range s.Recipients {
		if key := s.Data.Subject() + to; reply.Line == "" {
			c.doubts[key]++
		} else if reply.Line[0] == '2' {
			c.confirmed[key] = append(c.confirmed[key], reply.Line)
		}
	}
	return reply
}

func TestRandomFaultsLoseNothingAndRepeatOnlyWhatIsInDoubt(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		for seed := range uint64(4) {
			c := &chaos{random: rand.New(rand.NewPCG(seed, 1)), confirmed: map[string][]string{}, doubts: map[string]int{}, refused: map[string]bool{}}
			r := newRig(t, plan{Config: queue.Config{MaxAttempts: 100, RetryMin: time.Millisecond}, database: database, relays: []relayPlan{{
				Options: smtptest.Options{Script: c.script, DataAnyway: seed >= 2}, connections: 4, noPipelining: seed%2 == 1,
			}}})
			var drafts []queue.Draft
			for i := range 60 {
				drafts = append(drafts, r.draft(mail.Email{Subject: fmt.Sprint(i), From: fmt.Sprintf("%d@example.com", i), To: []string{ana, bo, cy}[:1+i%3]}))
			}
			ids := r.enqueue(drafts...)
			r.run()
			testenv.Eventually(t, "every message to end", func() bool { return must(r.Totals(t.Context(), queue.Mail)).Unsent == 0 })
			r.stop()
			for _, id := range ids {
				c.audit(t, seed, r.record(id))
			}
			r.close()
		}
	})
}

func (c *chaos) audit(t *testing.T, seed uint64, record outbox.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	allSent := !slices.ContainsFunc(record.Recipients, func(r queue.Recipient) bool { return r.Status != queue.Sent })
	for _, to := range record.Recipients {
		key := record.Summary.Subject + to.Address
		var want []string
		if to.Status == queue.Sent {
			want = []string{to.Reply}
		}
		var problem string
		switch {
		case !slices.Equal(c.confirmed[key], want):
			problem = fmt.Sprintf("the relay confirmed %q", c.confirmed[key])
		case c.doubts[key]+len(want) > 2:
			problem = "more than two copies may be out"
		case allSent != (record.Status == queue.Sent):
			problem = "the message's status is " + string(record.Status)
		case to.Status != queue.Sent && record.Reason != queue.Unconfirmed && !c.refused[record.Summary.From]:
			problem = "nothing refused it"
		default:
			continue
		}
		t.Errorf("seed %d: %+v, but %s; attempts: %v", seed, to, problem, record.Attempts)
	}
}
