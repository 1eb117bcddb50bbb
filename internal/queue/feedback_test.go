package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

const noAddress, fullMailbox = "The address does not exist", "The mailbox is full"

func report(kind queue.Status, id queue.ID, to string) queue.Feedback {
	return queue.Feedback{Kind: kind, Message: id, Recipient: to, At: time.Now(), Key: rand.Int64()}
}

func hardBounce(id queue.ID, to string) queue.Feedback {
	f := report(queue.Bounced, id, to)
	f.Cause, f.Reply, f.NoSuchAddress = noAddress, "550 5.1.1 <"+to+"> unknown", true
	return f
}

func softBounce(id queue.ID, to string) queue.Feedback {
	f := report(queue.Bounced, id, to)
	f.Cause, f.Reply = fullMailbox, "552 5.2.2 full"
	return f
}

func (r *rig) hear(events ...queue.Feedback) { check(r.RecordFeedback(r.t.Context(), events)) }

func (r *rig) sent(to ...string) queue.ID {
	id := r.send("Hello", to...)
	r.awaitSent(id)
	return id
}

// fate is a message's last event, and then each recipient's.
func (r *rig) fate(id queue.ID) string {
	record := r.record(id)
	fate := string(record.Status) + ":"
	for _, to := range record.Recipients {
		fate += " " + string(to.Status)
	}
	return fate
}

func (r *rig) awaitFate(id queue.ID, want string) {
	r.t.Helper()
	testenv.Eventually(r.t, want, func() bool { return r.fate(id) == want })
}

func (r *rig) suppressed(address string) bool {
	return len(must(r.SuppressionsOf(r.t.Context(), address))) > 0
}

func (r *rig) retry(f queue.Filter) string {
	retried, skipped, err := r.RetryDead(r.t.Context(), f)
	check(err)
	return fmt.Sprintf("%d retried, %d skipped", retried, skipped)
}

// onEachDatabase gives a test two queues, which on PostgreSQL are two nodes. Only the first sends.
func onEachDatabase(t *testing.T, p plan, test func(t *testing.T, r, peer *rig)) {
	storetest.Databases(t, func(t *testing.T, database string) {
		p := p
		p.database = database
		r := newRig(t, p).run()
		if store.IsPostgres(database) {
			test(t, r, newRig(t, p))
		} else {
			test(t, r, r)
		}
	})
}

func TestReportsInAnyOrderAndRepeatedCountOnce(t *testing.T) {
	t.Parallel()
	// Each event becomes a job that nobody sends, so only what was committed is counted.
	hook := func(e queue.Event) []queue.Draft {
		return []queue.Draft{{Lane: "news", Subject: fmt.Sprintf("%s %s.", e.Status, e.Job.ID), Summary: []byte("{}"), Payload: []byte{}}}
	}
	onEachDatabase(t, plan{Config: queue.Config{Hook: hook}}, func(t *testing.T, r, peer *rig) {
		delivered := func(id queue.ID, to string) queue.Feedback { return report(queue.Delivered, id, strings.ToUpper(to)) }
		complained := func(id queue.ID, to string) queue.Feedback { return report(queue.Complained, id, to) }
		deliveredLater := func(id queue.ID, to string) queue.Feedback {
			f := delivered(id, to)
			f.At = f.At.Add(time.Hour)
			return f
		}
		mailed := func(id queue.ID, to string) queue.Feedback {
			f := hardBounce(id, to)
			f.Mailed = true
			return f
		}
		type reports []func(queue.ID, string) queue.Feedback
		cases := []struct {
			first, second reports
			want          string
			suppresses    bool
		}{
			{reports{delivered}, reports{delivered}, "delivered: delivered delivered", false},
			{reports{delivered}, nil, "sent: delivered sent", false},
			{reports{delivered, complained}, reports{delivered}, "complained: complained delivered", true},
			{reports{delivered, hardBounce, softBounce, deliveredLater}, reports{complained}, "bounced: bounced complained", true},
			{reports{softBounce, delivered}, nil, "bounced: bounced sent", false},
			{reports{softBounce, deliveredLater}, reports{delivered}, "delivered: delivered delivered", false},
			{reports{mailed}, nil, "bounced: bounced sent", false},
			{reports{mailed, hardBounce}, reports{softBounce}, "bounced: bounced bounced", true},
		}
		const rounds = 3
		var events []queue.Feedback
		var ids []queue.ID
		for i := range rounds * len(cases) {
			c, first, second := cases[i%len(cases)], fmt.Sprintf("first%d@example.org", i), fmt.Sprintf("second%d@example.org", i)
			ids = append(ids, r.sent(first, second))
			for to, reports := range map[string]reports{first: c.first, second: c.second} {
				for _, report := range reports {
					events = append(events, report(ids[i], to))
				}
			}
			events = append(events, hardBounce(ids[i], "stranger@example.org"), hardBounce(ids[i], ""), hardBounce(ids[i]+1<<40, first))
		}
		var providers sync.WaitGroup
		for _, node := range []*rig{r, peer, r} {
			providers.Go(func() {
				events := slices.Clone(events)
				rand.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
				for batch := range slices.Chunk(events, 7) {
					node.hear(batch...)
				}
			})
		}
		providers.Wait()
		testenv.Eventually(t, "the reports that lost a race to be applied", func() bool {
			due, next, err := r.store.DueNotices(t.Context())
			check(err)
			return due == nil && next.IsZero()
		})
		r.hear(events...)

		for i, id := range ids {
			c := cases[i%len(cases)]
			r.awaitFate(id, c.want)
			equal(t, c.want+" suppresses", r.suppressed(fmt.Sprintf("first%d@example.org", i)), c.suppresses)
			news := func(kind queue.Status) int {
				return must(r.Count(t.Context(), queue.Filter{Lane: "news", Text: fmt.Sprintf("%s %s.", kind, id)}, 100))
			}
			equal(t, "complaints told of", news(queue.Complained), strings.Count(strings.SplitN(c.want, ":", 2)[1], "complained"))
			if i%len(cases) == 0 {
				equal(t, "deliveries told of", news(queue.Delivered), 2)
			}
		}
		equal(t, "a stranger is suppressed", r.suppressed("stranger@example.org"), false)
		equal(t, "the cause", r.record(ids[3]).Cause, noAddress)
		count := func(status queue.Status, exactly bool) int {
			return must(r.Count(t.Context(), queue.Filter{Lane: queue.Mail, Status: status, Exactly: exactly}, 100)) / rounds
		}
		equal(t, "by last event", fmt.Sprint(count(queue.Sent, true), count(queue.Delivered, true), count(queue.Complained, true), count(queue.Bounced, true), count(queue.Failed, true)), "1 2 1 4 0")
		equal(t, "sent and dead", fmt.Sprint(count(queue.Sent, false), count(queue.Failed, false)), "4 4")
		equal(t, "the totals", must(r.Totals(t.Context(), queue.Mail)), store.Totals{Sent: 4 * rounds, Failed: 4 * rounds})
		equal(t, "the app's totals", must(r.AppTotals(t.Context()))["app"], queue.AppTotals{Sent: 4 * rounds, Failed: 4 * rounds})
		var usage queue.Day
		for _, day := range must(r.Usage(t.Context(), "app", time.Now().Add(-time.Hour), time.Time{})) {
			usage.Sent, usage.Failed, usage.Bounced, usage.Complained = usage.Sent+day.Sent, usage.Failed+day.Failed, usage.Bounced+day.Bounced, usage.Complained+day.Complained
		}
		equal(t, "the usage", usage, queue.Day{Sent: 8 * rounds, Bounced: 5 * rounds, Complained: 2 * rounds})
		causes := map[string]int{}
		for _, p := range must(r.Causes(t.Context(), queue.Filter{Lane: queue.Mail})) {
			causes[string(p.Reason)+": "+p.Cause] = p.Count / rounds
		}
		equal(t, "the causes", fmt.Sprint(causes), fmt.Sprint(map[string]int{"bounced: " + noAddress: 3, "bounced: " + fullMailbox: 2}))
	})
}

func TestRetryOfABounceGoesOnlyWhereItBouncedAndOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	const refused = "refused@example.org"
	script := when(func(s smtptest.Step) bool {
		return s.Stage == smtptest.RCPT && s.Recipient == refused
	}, "550 5.1.1 No such user")
	onEachDatabase(t, plan{relays: []relayPlan{scripted(script)}}, func(t *testing.T, r, _ *rig) {
		id := r.sent(ana, bo)
		bounce, lateBounce, oldDelivery := hardBounce(id, ana), hardBounce(id, ana), report(queue.Delivered, id, ana)
		bounce.At = bounce.At.Add(-time.Hour)
		oldDelivery.At, lateBounce.At = bounce.At.Add(-time.Second), bounce.At.Add(time.Minute)
		r.hear(bounce)
		equal(t, "all", r.retry(queue.Filter{Lane: queue.Mail}), "0 retried, 1 skipped")
		equal(t, "the reason", r.retry(queue.Filter{Lane: queue.Mail, Reason: queue.ReasonBounced}), "1 retried, 0 skipped")
		r.awaitFate(id, "sent: sent sent")
		r.hear(bounce, oldDelivery, lateBounce)
		equal(t, "after old reports", fmt.Sprint(r.fate(id), " ", r.suppressed(ana)), "sent: sent sent false")
		r.hear(hardBounce(id, ana))
		equal(t, "after a new one", fmt.Sprint(r.fate(id), " ", r.suppressed(ana)), "bounced: bounced sent true")

		mixed := r.send("Hello", cy, refused)
		r.awaitDead(mixed, queue.Rejected)
		r.hear(softBounce(mixed, cy), hardBounce(mixed, refused))
		equal(t, "refused and bounced", fmt.Sprint(r.fate(mixed), " ", r.suppressed(refused)), "failed: bounced failed false")
		equal(t, "all", r.retry(queue.Filter{Lane: queue.Mail}), "1 retried, 1 skipped")
		r.awaitFate(mixed, "failed: bounced failed")
		equal(t, "under bounces", must(r.CountDead(t.Context(), queue.Filter{Reason: queue.ReasonBounced})).Bounces, 2)
		inOrder(t, envelopes(r.server), ana+" "+bo, ana, cy)

		check(r.store.Sweep(t.Context(), queue.Retention{History: never}))
		equal(t, "without a body", r.retry(queue.Filter{IDs: []queue.ID{id}}), "0 retried, 1 skipped")
		equal(t, "still suppressed", r.suppressed(ana), true)
		check(r.store.Sweep(t.Context(), queue.Retention{}))
		equal(t, "what history leaves", must(r.Totals(t.Context(), queue.Mail)), store.Totals{Failed: 1})
	})
}

func TestReportAheadOfTheOutcomeSurvivesARestart(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		r := newRig(t, plan{database: database})
		stamped, named := r.send("Hello", ana), r.send("Hello", bo)
		claims := must(r.store.Claim(store.Demand{Track: store.Track{Lane: queue.Mail, Owner: "app", Priority: queue.Normal}, Jobs: 2}))
		byName, otherRelays, erased := hardBounce(0, bo), report(queue.Complained, 0, bo), hardBounce(0, cy)
		byName.Relay, byName.RelayID = "ses", "0100-abc"
		otherRelays.Relay, otherRelays.RelayID = "backup", "0100-abc"
		erased.Relay, erased.RelayID = "ses", "foreign"
		r.hear(hardBounce(stamped, ""), byName, otherRelays, erased)
		equal(t, "before the outcome", r.fate(stamped), "queued: queued")
		must(r.Erase(t.Context(), cy))
		var waiting []store.Notice
		testenv.Eventually(t, "the reports to be due", func() bool {
			var err error
			waiting, _, err = r.store.DueNotices(t.Context())
			check(err)
			return len(waiting) == 4
		})
		equal(t, "the erased address is kept", strings.Contains(fmt.Sprint(waiting), cy), false)

		for _, job := range claims[0].Jobs {
			history := fmt.Appendf(nil, `{"recipients":[{"address":%q,"status":"sent"}]}`, job.Recipients[0])
			outcome := store.Settlement{Job: job, Status: queue.Sent, History: history}
			if job.ID == named {
				outcome.RelayID = store.RelayID{Relay: "ses", ID: "0100-abc"}
			}
			check(r.store.Settle([]store.Settlement{outcome}))
		}
		r.close()
		r = newRig(t, plan{database: database}).run()
		r.awaitFate(stamped, "bounced: bounced")
		r.awaitFate(named, "bounced: bounced")
		must(r.Erase(t.Context(), bo))
		equal(t, "names left", len(must(r.store.MessagesNamed(t.Context(), []store.RelayID{{Relay: "ses", ID: "0100-abc"}}))), 0)
	})
}

func TestBounceCountsWhileAnotherRecipientStillWaits(t *testing.T) {
	var later sync.Once
	script := func(s smtptest.Step) (reply smtptest.Reply) {
		if s.Stage == smtptest.RCPT && s.Recipient == bo {
			later.Do(func() { reply.Line = "452 4.2.2 Mailbox full" })
		}
		return reply
	}
	r := withLongWaits(t, scripted(script)).run()
	id := r.send("Hello", ana, bo)
	r.await(id, queue.Delayed)
	forged := hardBounce(id, bo)
	forged.Mailed = true
	r.hear(hardBounce(id, ana), forged)
	equal(t, "at once", fmt.Sprint(r.fate(id), " ", r.suppressed(ana)), "delivery_delayed: bounced delivery_delayed true")
	must(r.Flush(t.Context()))
	r.awaitFate(id, "bounced: bounced sent")
	equal(t, "the totals", must(r.Totals(t.Context(), queue.Mail)), store.Totals{Failed: 1})

	unsent := r.post(mail.Email{Subject: "Later", To: []string{cy}, ScheduledAt: "in 1 hour"})
	r.hear(hardBounce(unsent, cy))
	equal(t, "mail that never went", fmt.Sprint(r.fate(unsent), " ", r.suppressed(cy)), "scheduled: scheduled false")
}

func TestOldDeliveryLiftsNoNewerBounce(t *testing.T) {
	r := withRelays(t).run()
	first := r.sent(ana)
	old := report(queue.Delivered, first, ana)
	second, third := r.sent(ana), r.sent(ana)
	bounce := hardBounce(second, ana)
	r.hear(bounce, old)
	equal(t, "after an old delivery", r.suppressed(ana), true)
	r.hear(report(queue.Delivered, third, ana))
	equal(t, "after a newer one", r.suppressed(ana), false)
	r.hear(bounce)
	equal(t, "after a repeat", r.suppressed(ana), false)
}

func TestATrialThatBouncesForAnyCauseLiftsNothing(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, plan{}, func(t *testing.T, r, peer *rig) {
		const everyones, works = "everyones@example.org", "works@example.org"
		must(r.Suppress(t.Context(), []queue.Suppression{{App: store.EveryApp, Address: everyones, Origin: queue.OriginBounce}}))
		for _, address := range []string{ana, bo, works} {
			r.suppress(address, queue.OriginBounce, "")
		}
		trial := func(to ...string) queue.ID {
			id := r.post(mail.Email{Subject: "Your code", To: to, Priority: "high"})
			r.awaitSent(id)
			return id
		}
		mailed := hardBounce(trial(bo, works), bo)
		mailed.Mailed = true
		peer.hear(softBounce(trial(ana), ana), mailed, hardBounce(trial(everyones), everyones))
		for _, address := range []string{ana, bo, everyones, works} {
			ends := slices.ContainsFunc(must(r.SuppressionsOf(t.Context(), address)), func(s queue.Suppression) bool { return !s.EndsAt.IsZero() })
			equal(t, "the suppression of "+address+" will end", ends, address == works)
		}
	})
}

func TestAReportThatMayNameTheWrongRecipientIsShownButProvesNothing(t *testing.T) {
	t.Parallel()
	proven := false
	r := newRig(t, plan{Config: queue.Config{Hook: func(e queue.Event) []queue.Draft {
		proven = proven || e.NoSuchAddress
		return nil
	}}}).run()
	id := r.sent(ana, bo)
	complaint, bounce := report(queue.Complained, id, ana), hardBounce(id, bo)
	complaint.Guessed, bounce.Mailed = true, true
	r.hear(complaint, bounce)
	equal(t, "what is shown", r.fate(id), "bounced: complained bounced")
	equal(t, "either is suppressed", r.suppressed(ana) || r.suppressed(bo), false)
	equal(t, "the app is told that the address does not exist", proven, false)
}
