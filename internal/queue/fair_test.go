package queue_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

var backlog = flag.Int("backlog", 1000, "how many mails wait in the tests where one must pass them")

// draftsOf makes n mails of an app, whose subject is the app's name and the priority.
func (r *rig) draftsOf(app, priority string, n int) []queue.Draft {
	d := r.draft(mail.Email{Subject: app + " " + priority, Priority: priority})
	d.Owner = app
	return slices.Repeat([]queue.Draft{d}, n)
}

func (r *rig) sendAs(app, priority string, n int) []queue.ID {
	return r.enqueue(r.draftsOf(app, priority, n)...)
}

func (r *rig) offerAs(app string, n int) error {
	_, err := r.Enqueue(r.t.Context(), queue.Request{Drafts: r.draftsOf(app, "normal", n)})
	return err
}

// sentBy counts the mails at the first relay whose subjects start with some text.
func (r *rig) sentBy(prefix string) (n int) {
	for _, subject := range subjects(r.server) {
		if strings.HasPrefix(subject, prefix) {
			n++
		}
	}
	return n
}

func distant(connections int, perRecipient time.Duration) []relayPlan {
	return []relayPlan{{Options: smtptest.Options{InMemory: true, RoundTrip: roundTrip}, connections: connections, perRecipient: perRecipient}}
}

// withAndWithoutARate runs a test on a fake clock, where a relay with four connections takes 200 or 50 mails a second.
func withAndWithoutARate(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for name, perRecipient := range map[string]time.Duration{"no rate": 0, "a relay's rate": brief} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) { test(t, newRig(t, plan{relays: distant(4, perRecipient)})) })
		})
	}
}

func TestAnotherAppsMailIsAmongTheNextFewBehindAHighBacklog(t *testing.T) {
	withAndWithoutARate(t, func(t *testing.T, r *rig) {
		for range 10 {
			r.sendAs("hog", "high", *backlog/10)
		}
		r.run()
		// Each sender has one mail at the dot and one behind it. Mail of the same priority also waits for the channel.
		for priority, most := range map[string]int{"normal": 3 * 4, "high": 7 * 4} {
			time.Sleep(210 * time.Millisecond)
			before := r.sentBy("")
			r.awaitSent(r.sendAs("other", priority, 1)...)
			ahead := slices.Index(subjects(r.server), "other "+priority) - before
			if t.Logf("%d went before the %s mail", ahead, priority); ahead > most {
				t.Errorf("want at most %d", most)
			}
		}
	})
}

func TestAppsWithABacklogGetEqualSharesAndEachOffersItsMostUrgent(t *testing.T) {
	withAndWithoutARate(t, func(t *testing.T, r *rig) {
		const apps, each = 7, 40
		r.sendAs("idle", "low", 5)
		r.sendAs("app0", "normal", each)
		r.sendAs("app0", "high", each)
		for i := 1; i < apps; i++ {
			r.sendAs(fmt.Sprint("app", i), "normal", each)
		}
		r.run().server.Wait(apps * 20)
		for i := range apps {
			if got := r.sentBy(fmt.Sprint("app", i)); got < 15 || got > 28 {
				t.Errorf("app%d has sent %d of %d", i, got, r.sentBy(""))
			}
		}
		equal(t, "normal mail of the app that has high mail", r.sentBy("app0 normal"), 0)
		equal(t, "low mail", r.sentBy("idle"), 0)
	})
}

// hangingOn returns a running rig with two connections, whose relay holds the dot of mail with some subject.
func hangingOn(t *testing.T, subject string) (r *rig, release func()) {
	relays := distant(2, 0)
	hang, _, release := stall(t, smtptest.Dot)
	relays[0].Script = func(s smtptest.Step) smtptest.Reply {
		if s.Stage == smtptest.Dot && s.Data.Subject() == subject {
			return hang(s)
		}
		return smtptest.Reply{}
	}
	return newRig(t, plan{relays: relays}).run(), release
}

func TestHighMailGoesWhileAnotherAppsMailHangsOnEveryConnection(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		r, release := hangingOn(t, "hog normal")
		defer release()
		r.sendAs("hog", "normal", 30)
		time.Sleep(time.Second)
		r.sendAs("other", "high", 30)
		time.Sleep(5 * time.Second)
		equal(t, "high mail sent", r.sentBy("other"), 30)
	})
}

func TestOtherAppsMailGoesWhileOneAppsHangsOnEveryConnection(t *testing.T) {
	t.Parallel()
	for _, hung := range []string{"high", "normal", "low"} {
		t.Run(hung, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T) {
				r, release := hangingOn(t, "hog "+hung)
				hogs := r.sendAs("hog", hung, 20)
				time.Sleep(time.Second)
				for _, wait := range []time.Duration{8 * time.Second, time.Second} {
					before := r.sentBy("other")
					for _, priority := range []string{"low", "normal", "high"} {
						r.sendAs("other", priority, 8)
					}
					time.Sleep(wait)
					equal(t, "the other app's mail sent", r.sentBy("other")-before, 24)
				}
				release()
				r.awaitSent(hogs...)
				equal(t, "copies of the mail that hung", r.sentBy("hog"), 20)
			})
		})
	}
}

func TestAppsRateAndPauseHoldItAloneAndChangeAtOnce(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		r := newRig(t, plan{relays: distant(2, 0)})
		rate := func(text string) queue.Policy { return queue.Policy{Rate: must(queue.ParseRate(text))} }
		r.SetPolicies(map[string]queue.Policy{"slow": rate("2/s"), "paused": {Paused: true}})
		slow, paused := r.sendAs("slow", "high", 60), r.sendAs("paused", "high", 3)
		r.sendAs("free", "low", 20)
		r.run()
		after := func(wait time.Duration, want ...int) {
			t.Helper()
			time.Sleep(wait)
			if got := []int{r.sentBy("slow"), r.sentBy("paused"), r.sentBy("free")}; !slices.Equal(got, want) {
				t.Errorf("slow, paused and free have sent %v, want %v", got, want)
			}
		}
		after(4800*time.Millisecond, 10, 0, 20)
		equal(t, "why the slow app's mail waits", r.AppWait(must(r.Get(t.Context(), slow[59]))), queue.AppRateLimited)
		equal(t, "why the paused app's mail waits", r.AppWait(must(r.Get(t.Context(), paused[0]))), queue.AppPaused)

		r.SetPolicies(map[string]queue.Policy{"slow": rate("1/h"), "paused": {Paused: true}})
		after(10*time.Minute, 11, 0, 20)
		equal(t, "stalled", must(r.Stalled(t.Context(), 5*time.Minute)), false)
		r.SetPolicies(map[string]queue.Policy{"slow": rate("1/m")})
		after(time.Second, 12, 3, 20)
		r.SetPolicies(nil)
		after(time.Second, 60, 3, 20)
	})
}

func TestPausingOrCancelingAnAppReachesMailThatWasClaimed(t *testing.T) {
	behindAHang(t, func(t *testing.T, r *rig, ids []queue.ID, release func()) {
		later := r.post(mail.Email{Subject: "later", ScheduledAt: "in 1 hour"})
		other := r.sendAs("other", "normal", 1)[0]
		equal(t, "canceled", must(r.CancelAll(t.Context(), "app")), 3)
		r.send("paused")
		r.SetPolicies(map[string]queue.Policy{"app": {Paused: true}})
		last := r.sendAs("other", "low", 1)[0]
		release()
		r.awaitSent(other, last)
		r.await(later, queue.Canceled)
		r.await(ids[2], queue.Canceled)
		if sent := subjects(r.server); slices.ContainsFunc(sent, func(s string) bool { return s != "first" && !strings.HasPrefix(s, "other") }) {
			t.Errorf("sent: %q", sent)
		}
	})
}

func TestDailyLimitRefusesWholeRequestsUntilMidnightAndUsageCountsByDay(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		relays := distant(1, 0)
		relays[0].Script = refusing(smtptest.RCPT, bo, "550 5.1.1 No such user")
		p := plan{relays: relays, database: storetest.SQLite(t)}
		limits := map[string]queue.Policy{"app": {DailyLimit: 4}}
		time.Sleep(time.Until(time.Now().Truncate(never).Add(never - 61*time.Minute)))
		r, first := newRig(t, p).run(), time.Now().UTC().Truncate(never)
		r.SetPolicies(limits)
		r.awaitDead(r.send("refused", bo), queue.Rejected)
		time.Sleep(time.Hour)
		once := queue.Request{Drafts: r.draftsOf("app", "normal", 2), Once: queue.NewOnce("app", "key", []byte("request"))}
		ids := must(r.Enqueue(t.Context(), once)).IDs
		r.awaitSent(ids...)
		r.close()

		r = newRig(t, p)
		r.SetPolicies(limits)
		refusal, _ := errors.AsType[*queue.DailyLimitError](r.offerAs("app", 2))
		if refusal == nil || refusal.Left != 1 || refusal.ResetsIn.Round(time.Minute) != time.Minute {
			t.Fatalf("two where one is left: %+v", refusal)
		}
		r.post(mail.Email{Subject: "the last", ScheduledAt: "in 1 hour"})
		equal(t, "one more is refused", errors.Is(r.offerAs("app", 1), queue.ErrDailyLimit), true)
		equal(t, "a repeat", must(r.Enqueue(t.Context(), once)).IDs[0], ids[0])
		equal(t, "another app", r.offerAs("", 9), nil)
		time.Sleep(time.Minute)
		equal(t, "the next day", r.offerAs("app", 4), nil)

		got := fmt.Sprint(must(r.Usage(t.Context(), "app", first.Add(-time.Hour), time.Time{})))
		equal(t, "usage", got, fmt.Sprint([]queue.Day{
			{Start: first.Add(-never)}, {Start: first, Accepted: 4, Sent: 2, Failed: 1}, {Start: first.Add(never), Accepted: 4},
		}))
		totals := must(r.AppTotals(t.Context()))
		equal(t, "totals", totals["app"], queue.AppTotals{Pending: 4, Scheduled: 1, Sent: 2, Failed: 1})
		equal(t, "the admin's totals", totals[""], queue.AppTotals{Pending: 9})
		hours := must(r.AppActivity(t.Context(), []string{"app"}, 3))["app"]
		equal(t, "the last three hours", [...]int{hours[0].Failed, hours[1].Sent, hours[2].Sent}, [...]int{1, 2, 0})
	})
}

func TestFullQueueStillTakesAnAppThatHoldsLessThanAnEqualShare(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		r := withLimit(t, database, 6, queue.RejectWhenFull)
		r.sendAs("hog", "high", 6)
		for _, step := range []struct {
			app  string
			n    int
			want error
		}{
			{"hog", 1, queue.ErrFull}, {"b", 7, queue.ErrFull}, {"b", 2, nil}, {"b", 1, nil}, {"b", 1, queue.ErrFull},
			{"", 2, nil}, {"", 1, queue.ErrFull}, {"hog", 1, queue.ErrFull},
		} {
			if err := r.offerAs(step.app, step.n); !errors.Is(err, step.want) {
				t.Errorf("%d of %q: got %v, want %v", step.n, step.app, err, step.want)
			}
		}
	})
}

func TestDropOldestTakesFromTheAppThatHoldsMost(t *testing.T) {
	t.Parallel()
	r := withLimit(t, "", 6, queue.DropOldest)
	r.sendAs("small", "low", 1)
	normal := r.sendAs("hog", "normal", 1)
	r.sendAs("hog", "high", 4)
	r.sendAs("small", "normal", 1)
	r.awaitDead(normal[0], queue.Dropped)
	// The rest of the hog's mail is too urgent to drop, and the small app has not got its share yet.
	r.sendAs("small", "normal", 1)
	equal(t, "the small app", must(r.AppTotals(t.Context()))["small"], queue.AppTotals{Pending: 3})
	equal(t, "the hog's normal mail", errors.Is(r.offerAs("hog", 1), queue.ErrFull), true)
	equal(t, "the hog", must(r.AppTotals(t.Context()))["hog"], queue.AppTotals{Pending: 4, Failed: 1})
}
