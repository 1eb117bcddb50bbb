package queue_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const (
	rateLimited = "450 4.7.1 Recipient address rejected: Rate limit exceeded"
	noRelaying  = "554 5.7.1 Relay access denied"
	suspended   = "550 5.7.1 Your account has been suspended"
)

func TestOtherMailPassesARefusedAddressOrDomain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		to, matches, line, neighbour string
		most                         int
	}{
		"throttled address": {"ana@busy.example", "ana@", rateLimited, "bo#@busy.example", 20_000},
		"unknown address":   {"ana@busy.example", "ana@", "550 5.1.1 User unknown", "bo#@busy.example", 2500},
		"refused domain":    {"ana#@busy.example", "@busy.", noRelaying, anyone, 2500},
	} {
		for i, n := range []int{1, 10, 200, 200, 200, testenv.Scaled(c.most)} {
			priority := []string{"low", "normal", "high"}[i%3]
			inWorld(t, fmt.Sprint(name, " ", n, " ", priority), alone(refusing(smtptest.RCPT, c.matches, c.line)), func(t *testing.T, w *world) {
				bad := w.mail(n, c.to, mail.Email{Priority: priority})
				for _, other := range []string{priority, "low", "high", priority} {
					w.wantWithin(2*time.Second, w.relay, w.mail(20, c.neighbour, mail.Email{Priority: other}))
				}
				for _, id := range []queue.ID{bad.ids[0], bad.ids[n/2]} {
					record := w.record(id)
					if pauses := w.PausesHolding(record.Record); len(pauses) > 0 {
						equal(t, "the pause's reply", pauses[0].Fault.Reply, c.line)
					} else if n < 1000 || id == bad.ids[0] { // later mail of a long run may not have been tried yet
						equal(t, "the reply", record.Reply(), c.line)
					}
				}
				time.Sleep(5 * time.Second)
				equal(t, "the relay is up", w.Relays()[0].Up(), true)
				equal(t, "the log names the recipient", strings.Contains(w.log.String(), "busy.example"), false)
			})
		}
	}
}

func TestPausedAddressHoldsNoOtherRecipientAndGetsItsMailInTheEnd(t *testing.T) {
	t.Parallel()
	inWorld(t, "", backed(refusing(smtptest.RCPT, ana, rateLimited)), func(t *testing.T, w *world) {
		w.mail(10, ana, mail.Email{})
		time.Sleep(time.Minute)
		equal(t, "the pause", w.Relays()[0].Pauses[0].To, ana)
		w.send("both", ana, bo)
		time.Sleep(time.Second)
		equal(t, "copies for the other recipient", w.relay.got(bo), 1)
		w.relay.follow(nil)
		time.Sleep(40 * time.Second)
		equal(t, "copies", [3]int{w.relay.got(ana), w.relay.got(bo), w.backup.got()}, [3]int{11, 1, 0})
	})
}

// accountRefusals refuse all mail, each in words of its own.
func accountRefusals() map[string]smtptest.Script {
	random, all := rand.New(rand.NewPCG(1, 2)), map[string]smtptest.Script{}
	for stage, codes := range map[smtptest.Stage][]string{
		smtptest.Greeting: {"554"}, smtptest.MAIL: {"451", "550 5.7.1"}, smtptest.RCPT: {"452", "552", "421 4.7.0"},
		smtptest.DATA: {"535"}, smtptest.Dot: {"450 4.7.1", "552"},
	} {
		for _, code := range codes {
			all[fmt.Sprint(stage, " ", code)] = answer(stage, madeUp(random, code))
		}
	}
	return all
}

func TestRefusedAccountCostsABacklogNothing(t *testing.T) {
	t.Parallel()
	for name, script := range accountRefusals() {
		inWorld(t, name, alone(script), func(t *testing.T, w *world) {
			backlog := w.good(map[bool]int{true: testenv.Scaled(2000), false: 200}[name == "dot 552"])
			time.Sleep(time.Minute)
			w.atMost("messages in the first minute", w.relay.offers(), 300)
			equal(t, "the relay is up", w.Relays()[0].Up(), false)
			equal(t, "there is advice", w.Relays()[0].Stopped.Fault.Advice != "", true)
			time.Sleep(2 * time.Minute)
			w.atMost("messages a minute", w.relay.offers()/2, 60)
			w.relay.follow(nil)
			w.wantWithin(40*time.Second, w.relay, backlog)
			equal(t, "the relay is up again", w.Relays()[0].Up(), true)
		})
	}
	for _, to := range []string{anyone, "user#@example.org", ana} {
		inWorld(t, "backup for "+to, backed(answer(smtptest.Dot, suspended)), func(t *testing.T, w *world) {
			w.mail(400, to, mail.Email{})
			time.Sleep(5 * time.Second)
			equal(t, "copies at the backup", w.backup.got(), 400)
		})
	}
}

func TestRefusalThatHasPausedOneStreamSoonFailsOverAnother(t *testing.T) {
	t.Parallel()
	inWorld(t, "", backed(answer(smtptest.Dot, suspended)), func(t *testing.T, w *world) {
		w.wantWithin(5*time.Second, w.backup, w.good(20))
		w.wantWithin(5*time.Second, w.backup, w.mail(1, anyone, mail.Email{Priority: "high"}))
	})
}

func TestRefusedAccountCostsATrickleNothing(t *testing.T) {
	t.Parallel()
	for name, script := range accountRefusals() {
		inWorld(t, name, alone(script), func(t *testing.T, w *world) {
			for range 8 {
				w.good(1)
				time.Sleep(time.Minute)
			}
			w.relay.follow(nil)
			time.Sleep(40 * time.Second)
			equal(t, "copies", w.relay.got(), 8)
		})
		inWorld(t, name+" with a backup", backed(script), func(t *testing.T, w *world) {
			for i := range 6 {
				w.good(1)
				if time.Sleep(5 * time.Second); i >= 2 {
					equal(t, "copies at the backup", w.backup.got(), i+1)
				}
				time.Sleep(55 * time.Second)
			}
		})
	}
}

// letting refuses with a 5xx whatever allow does not.
func letting(stage smtptest.Stage, allow func() bool) smtptest.Script {
	return when(func(s smtptest.Step) bool { return s.Stage == stage && !allow() }, "550 5.7.1 Not now")
}

func TestThrottleThatSays5xxMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	everyOther := func() func() bool {
		var n atomic.Int32
		return func() bool { return n.Add(1)%2 == 0 }
	}
	oneEach := func(interval time.Duration) func() func() bool {
		return func() func() bool {
			var last atomic.Int64
			return func() bool {
				slot := time.Now().UnixNano() / int64(interval)
				return last.Swap(slot) != slot
			}
		}
	}
	for stage, throttles := range map[smtptest.Stage]map[string]func() func() bool{
		smtptest.RCPT: {"every other": everyOther, "one in 3 min": oneEach(3 * time.Minute)},
		smtptest.Dot:  {"every other": everyOther, "one in 20 s": oneEach(20 * time.Second)},
	} {
		for name, throttle := range throttles {
			for _, traffic := range []struct {
				bursts, size int
				gap          time.Duration
			}{{1, 120, 0}, {1, 5, 0}, {20, 1, 2 * time.Second}, {10, 1, time.Minute}} {
				inWorld(t, fmt.Sprint(name, " ", stage, " ", traffic), alone(letting(stage, throttle())), func(t *testing.T, w *world) {
					for range traffic.bursts {
						w.good(traffic.size)
						time.Sleep(traffic.gap)
					}
					time.Sleep(7 * time.Minute)
					w.wantNoDeadLetter()
					if name == "every other" {
						equal(t, "copies", w.relay.got(), traffic.bursts*traffic.size)
					}
				})
			}
		}
	}
}

func TestMessageRefusedInUnknownWordsIsADeadLetterOnceOthersGetThrough(t *testing.T) {
	t.Parallel()
	for _, stage := range []smtptest.Stage{smtptest.RCPT, smtptest.DATA, smtptest.Dot} {
		var ids atomic.Int32
		script := func(s smtptest.Step) smtptest.Reply {
			return refusing(stage, "odd", fmt.Sprintf("554 Declined, reference q%dz", ids.Add(1)))(s)
		}
		inWorld(t, string(stage), backed(script), func(t *testing.T, w *world) {
			odd := w.mail(1, "odd@example.org", mail.Email{})
			time.Sleep(time.Second)
			w.wantWithin(5*time.Second, w.relay, w.good(1))
			record := w.record(odd.ids[0])
			equal(t, "the status and reason", fmt.Sprint(record.Status, " ", record.Reason), "failed rejected")
			equal(t, record.Reply()+" has the relay's words", strings.HasPrefix(record.Reply(), "554 Declined"), true)
			equal(t, "copies at the backup", w.backup.got(), 0)
		})
	}
}

func TestUnclear5xxWithNothingToCompareIsFinalAfterSixTries(t *testing.T) {
	t.Parallel()
	inWorld(t, "", alone(answer(smtptest.Dot, suspended)), func(t *testing.T, w *world) {
		id := w.send("alone")
		time.Sleep(6 * time.Minute)
		equal(t, "tries", len(w.awaitDead(id, queue.Rejected).Attempts), 6)
	})
}

func TestListOfWhichHalfDoNotExistGoesAtNearlyFullSpeed(t *testing.T) {
	t.Parallel()
	// The first refusals in unknown words cost two more tries each, until the words have been proven.
	for line, c := range map[string]struct {
		n     int
		slack time.Duration
	}{
		"550 5.1.1 User unknown": {1000, time.Second}, "550 No such user here": {1000, time.Second}, "550 Nope": {3000, 3 * time.Second},
	} {
		n := max(testenv.Scaled(c.n), 150) // in a shorter list, chance makes too many bad
		script := when(func(s smtptest.Step) bool {
			return s.Stage == smtptest.RCPT && s.Recipient != ana && rand.NewPCG(uint64(len(s.Recipient)), numberIn(s.Recipient)).Uint64()%2 == 0
		}, line)
		inWorld(t, line, alone(script), func(t *testing.T, w *world) {
			list := w.good(n)
			time.Sleep(time.Duration(n)*roundTrip/8*5/4 + c.slack)
			sent := w.relay.got()
			w.mail(1, ana, mail.Email{}) // the last refusals become final only once other mail gets through
			time.Sleep(10 * time.Second)
			equal(t, "sent in time", sent+1, w.relay.got())
			equal(t, "sent and dead", sent+w.dead(), len(list.ids))
			w.atMost("dead", w.dead(), n*3/5)
		})
	}
}

func numberIn(address string) (n uint64) {
	_, _ = fmt.Sscanf(address, "user%d", &n)
	return n
}

func TestRefusedStreamDelaysNoOtherMailAndLosesNone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stage          smtptest.Stage
		line, priority string
		failsOver      bool
	}{
		"spam run":         {smtptest.Dot, "554 5.7.1 Message refused as spam", "low", false},
		"suspended domain": {smtptest.MAIL, suspended, "high", true},
		"domain's rights":  {smtptest.Dot, "554 Access denied: User is not authorized to perform ses:SendRawEmail", "normal", true},
	} {
		inWorld(t, name, backed(refusing(c.stage, "@news.", c.line)), func(t *testing.T, w *world) {
			const n = 400
			w.mail(n, anyone, mail.Email{From: "app@news.example", Priority: c.priority})
			for _, priority := range []string{"low", "normal", "high", "low", "normal", "low"} {
				w.wantWithin(2*time.Second, w.relay, w.mail(20, anyone, mail.Email{Priority: priority}))
			}
			equal(t, "copies at the backup", w.backup.got(), map[bool]int{true: n}[c.failsOver])
			w.wantNoDeadLetter()
			relay := w.Relays()[0]
			equal(t, "the relay is up", relay.Up(), true)
			equal(t, "the pause", queue.Describe(relay.Pauses[0]), c.priority+"-priority mail of the app app from news.example")
		})
	}
}

func TestRelayThatDropsEveryReplyToTheDotGetsFewDuplicates(t *testing.T) {
	t.Parallel()
	silent := func(s smtptest.Step) smtptest.Reply {
		return smtptest.Reply{HangUp: s.Stage == smtptest.Dot, Keep: s.Stage == smtptest.Dot}
	}
	inWorld(t, "", alone(silent), func(t *testing.T, w *world) {
		const probes = 14 // after 1, 3, 7, 15 and 31 seconds, and then every 30
		w.good(500)
		time.Sleep(5 * time.Minute)
		w.atMost("copies during the outage", w.relay.got(), 2*8+probes)
		w.relay.follow(nil)
		time.Sleep(40 * time.Second)
		equal(t, "pending", must(w.Health(t.Context())).Pending, 0)
		w.atMost("duplicates", w.relay.got()-500, 2*8+probes)
		w.atMost("dead letters, which may have arrived", w.dead(), 2)
	})
}

func TestProbeFindsGoodMailAmongMailToManyRefusedAddresses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ to, matches, line string }{
		"addresses at its domain": {"busy%@d1.example", "busy", rateLimited},
		"addresses":               {"busy%@closed%.example", "busy", rateLimited},
		"domains":                 {"user#@closed%.example", "@closed", noRelaying},
	} {
		for _, first := range []int{3, 300} {
			inWorld(t, fmt.Sprint(name, " ", first), alone(refusing(smtptest.RCPT, c.matches, c.line)), func(t *testing.T, w *world) {
				w.mail(first, c.to, mail.Email{})
				time.Sleep(5 * time.Second)
				for range 3 {
					check(w.Pause()) // so that they are all there at once
					w.mail(50, c.to, mail.Email{})
					good := w.mail(1, "user#@d1.example", mail.Email{})
					w.mail(50, c.to, mail.Email{})
					check(w.Resume())
					// Each address or domain that has never been refused may cost a probe.
					w.wantWithin(map[int]time.Duration{3: 10 * time.Second, 300: 2 * time.Second}[first], w.relay, good)
				}
			})
		}
	}
}

func TestUnknownAddressGivesWayUnderARateLimit(t *testing.T) {
	t.Parallel()
	limited := scripted(refusing(smtptest.RCPT, ana, "550 5.1.1 User unknown"))
	limited.perRecipient = time.Second / 14
	inWorld(t, "", []relayPlan{limited}, func(t *testing.T, w *world) {
		w.mail(200, ana, mail.Email{Priority: "high"})
		w.wantWithin(2*time.Second, w.relay, w.good(5))
	})
}

func TestQuotaJustBelowTheTrafficMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	for refill, gap := range map[time.Duration]time.Duration{5 * time.Second: 3 * time.Second, 10 * time.Second: 8 * time.Second, time.Second: 700 * time.Millisecond} {
		inWorld(t, fmt.Sprint(refill), alone(nil), func(t *testing.T, w *world) {
			w.relay.follow(letting(smtptest.Dot, rate.NewLimiter(rate.Every(refill), 3).Allow))
			for range 30 {
				w.good(1)
				time.Sleep(gap)
			}
			time.Sleep(3 * time.Minute)
			equal(t, "copies", w.relay.got(), 30)
		})
	}
}

func TestFewMailsToARefusedDomainDoNotMakeAWorkingRelayLookDown(t *testing.T) {
	t.Parallel()
	inWorld(t, "", alone(refusing(smtptest.RCPT, "@closed.", noRelaying)), func(t *testing.T, w *world) {
		w.wantWithin(time.Second, w.relay, w.good(1))
		w.mail(3, "user#@closed.example", mail.Email{})
		time.Sleep(5 * time.Minute)
		equal(t, "up, with one pause", fmt.Sprint(w.Relays()[0].Up(), len(w.Relays()[0].Pauses)), "true 1")
	})
}

func TestRefusedAccountFailsOverWhereEveryMailHasTheSameRecipient(t *testing.T) {
	t.Parallel()
	inWorld(t, "its only one", backed(answer(smtptest.RCPT, suspended)), func(t *testing.T, w *world) {
		// Failing over takes 30 s of refusals, counted from the first mail's latest try. With these gaps that is over
		// 30 s before the third mail, whatever the backoff's jitter.
		for range 3 {
			time.Sleep(50 * time.Second)
			w.mail(1, ana, mail.Email{})
		}
		time.Sleep(5 * time.Second)
		equal(t, "copies at the backup", w.backup.got(), 3)
	})
	inWorld(t, "a copy that the relay still takes", backed(refusing(smtptest.RCPT, "user", noRelaying)), func(t *testing.T, w *world) {
		all := w.mail(150, anyone, mail.Email{Bcc: []string{ana}})
		w.wantWithin(15*time.Second, w.backup, all)
		equal(t, "copies for the archive", w.copies(ana), 150)
	})
}

func TestReplyWhoseWordsVaryIsJudgedByItsCode(t *testing.T) {
	t.Parallel()
	varying := func(refuses func(smtptest.Step) bool) smtptest.Script {
		return func(s smtptest.Step) smtptest.Reply {
			return when(refuses, madeUp(rand.New(rand.NewPCG(rand.Uint64(), 0)), "550"))(s)
		}
	}
	inWorld(t, "one message", alone(varying(func(s smtptest.Step) bool { return s.Recipient == ana })), func(t *testing.T, w *world) {
		id := w.send("odd", ana)
		time.Sleep(time.Second)
		w.wantWithin(5*time.Second, w.relay, w.good(1))
		equal(t, "the status", w.record(id).Status, queue.Failed)
	})
	var dots atomic.Int32
	inWorld(t, "every other", alone(varying(func(s smtptest.Step) bool { return s.Stage == smtptest.Dot && dots.Add(1)%2 == 0 })), func(t *testing.T, w *world) {
		w.wantWithin(5*time.Minute, w.relay, w.good(100))
	})
}
