package notify

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goccy/go-json"

	"mailq/internal/breaker"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/testenv"
)

// A watched is a real queue whose mail ends as its payload says, and whose chat keeps or refuses what it gets.
type watched struct {
	t             *testing.T
	queue         *queue.EmailQueue
	closeDatabase func()
	refuses       atomic.Bool

	mu     sync.Mutex
	alerts []Alert
}

func outletThat(lane queue.Lane, senders int, decide func(*queue.Job) queue.Outcome) queue.Outlet {
	return queue.Outlet{Lane: lane, Senders: senders, Send: func(_ context.Context, feed *queue.Feed) {
		for job := feed.Next(); job != nil; job = feed.Next() {
			feed.Report(job, decide(job))
		}
	}}
}

func startWatched(t *testing.T, limit int) *watched {
	w := &watched{t: t}
	w.queue, w.closeDatabase = startQueue(t, queue.Config{Limit: limit, Outlets: []queue.Outlet{outletThat(queue.Mail, 100, w.mailOutcome), outletThat("chat", 1, w.hear)}})
	return w
}

func mailThat(fate string) queue.Draft {
	return draft(queue.Mail, "Private subject", mail.Normal, fate)
}

func (w *watched) mailOutcome(job *queue.Job) queue.Outcome {
	switch fate := strings.Trim(string(job.Payload), `"`); fate {
	case "goes":
		return queue.Outcome{}
	case "hangs":
		<-w.t.Context().Done()
		return queue.Outcome{}
	case "backs off":
		return queue.Outcome{Fault: &breaker.Fault{}}
	default:
		return queue.Outcome{Fault: &breaker.Fault{Permanent: true, Cause: fate, Reply: "550 ada@example.org"}}
	}
}

func (w *watched) hear(job *queue.Job) queue.Outcome {
	var a Alert
	_ = json.Unmarshal(job.Payload, &a)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.alerts = append(w.alerts, a); w.refuses.Load() {
		return queue.Outcome{Fault: &breaker.Fault{Permanent: true}}
	}
	return queue.Outcome{}
}

// expect lets time pass, and checks the titles of the alerts since it was last called.
func (w *watched) expect(after time.Duration, titles ...string) []Alert {
	w.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	alerts := w.alerts
	if w.alerts = nil; !slices.EqualFunc(alerts, titles, func(a Alert, title string) bool { return a.Title == title }) {
		w.t.Fatalf("got %+v, want %q", alerts, titles)
	}
	return alerts
}

// A node is a watcher with its own view of the relay.
type node struct {
	relay atomic.Pointer[queue.RelayHealth]
	space atomic.Pointer[store.Space]
	log   bytes.Buffer
	stop  func()
}

func (w *watched) startNode() *node {
	n := &node{}
	n.space.Store(&store.Space{})
	n.relay.Store(&queue.RelayHealth{Name: "ses", Status: breaker.Status{Reached: true}})
	watcher := NewWatcher(w.queue, Chats{{lane: "chat"}}, slog.New(slog.NewTextHandler(&n.log, nil)))
	watcher.relays = func() []queue.RelayHealth { return []queue.RelayHealth{*n.relay.Load()} }
	watcher.space = func() queue.Space { return queue.Space{Space: *n.space.Load()} }
	n.stop = background(w.t, watcher.Run)
	return n
}

func (n *node) loseRelay() {
	fault := &breaker.Fault{Code: "454 4.7.0", Reply: "454 4.7.0 no more for ada@example.org", Cause: "The quota is used up"}
	n.relay.Store(&queue.RelayHealth{Name: "ses", Status: breaker.Status{Reached: true, Stopped: &breaker.Pause{Since: time.Now(), Fault: fault}}})
}

func (n *node) regainRelay() {
	n.relay.Store(&queue.RelayHealth{Name: "ses", Status: breaker.Status{Reached: true, Proven: true}})
}

func TestOutageIsOneAlertAndOneRecoveryAcrossNodes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		first, second, late, unaware := w.startNode(), w.startNode(), w.startNode(), w.startNode()
		unaware.regainRelay()
		for range 2 {
			first.loseRelay()
			w.expect(7 * time.Second)
			second.loseRelay()
			w.expect(48 * time.Second)
			late.loseRelay()
			if text := w.expect(25*time.Second, "Relay ses is paused")[0].Message; !strings.Contains(text, "quota is used up. Its reply: 454 4.7.0.") || strings.Contains(text, "@") {
				t.Errorf("the alert says %q", text)
			}
			second.regainRelay()
			w.expect(2*time.Minute, "Relay ses is back")
			first.regainRelay()
			late.regainRelay()
			w.expect(time.Minute)
		}
	})
}

func TestShortOutageRaisesNoAlert(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		n := w.startNode()
		n.loseRelay()
		w.expect(55 * time.Second)
		n.regainRelay()
		w.expect(10 * time.Minute)
		n.loseRelay() // which shows that the watcher has been running
		w.expect(75*time.Second, "Relay ses is paused")
	})
}

func TestRestartNeitherRepeatsAnAlertNorLosesItsRecovery(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		n := w.startNode()
		n.loseRelay()
		w.expect(3*time.Hour, "Relay ses is paused")
		n.stop()
		n = w.startNode()
		w.expect(5 * time.Minute)
		n.regainRelay()
		w.expect(time.Minute, "Relay ses is back")
		n.loseRelay()
		w.expect(2*time.Minute, "Relay ses is paused")
		n.stop()
		w.startNode().loseRelay()
		w.expect(10 * time.Minute)
	})
}

func TestFiveThousandDeadLettersMakeTwoDigests(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 10_000)
		w.startNode()
		w.startNode()
		time.Sleep(time.Second)
		for range 10 {
			enqueue(t, w.queue, 400, mailThat("No such mailbox"))
			enqueue(t, w.queue, 100, mailThat("Too large"))
			time.Sleep(6 * time.Second)
		}
		second := w.expect(time.Hour, "500 emails could not be sent", "4,500 emails could not be sent")[1]
		if !strings.HasPrefix(second.Message, "3,600 × No such mailbox (rejected)\n900 × Too large (rejected)\n\n") {
			t.Errorf("the digest says %q", second.Message)
		}
	})
}

func TestFailedAlertRaisesNoAlert(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		w.refuses.Store(true)
		w.startNode()
		enqueue(t, w.queue, 1, mailThat("No such mailbox"))
		w.expect(time.Hour, "1 email could not be sent")
	})
}

func TestNearlyFullAndStuckAreToldOnceEach(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		w.startNode()
		w.startNode()
		testenv.Check(t, w.queue.Pause())
		enqueue(t, w.queue, 89, mailThat("goes"))
		w.expect(time.Minute)
		enqueue(t, w.queue, 1, mailThat("goes"))
		w.expect(13*time.Minute, "The mail queue is nearly full")
		if text := w.expect(30*time.Minute, "The mail queue is stuck")[0].Message; !strings.Contains(text, "/queue/resume") {
			t.Errorf("the alert says %q", text)
		}
		testenv.Check(t, w.queue.Resume())
		w.expect(time.Hour, "The mail queue has room again", "The mail queue is moving again")
	})
}

func TestTestMailDoesNotHideAStuckQueue(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 1000)
		w.startNode()
		enqueue(t, w.queue, 101, mailThat("hangs"))
		for range 3 {
			w.expect(5 * time.Minute)
			enqueue(t, w.queue, 1, queue.InTestMode(mailThat("goes"), func(string) bool { return false }))
		}
		w.expect(3*time.Minute, "The mail queue is stuck")
	})
}

func TestMailThatBacksOffIsNoStuckQueue(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		w.startNode()
		enqueue(t, w.queue, 1, mailThat("backs off"))
		w.expect(3 * time.Hour)
		totals, err := w.queue.Totals(t.Context(), queue.Mail)
		if testenv.Check(t, err); totals.Unsent != 1 {
			t.Errorf("%+v, want the mail still waiting", totals)
		}
	})
}

func TestIdleWatcherLeavesTheDatabaseAlone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		n := w.startNode()
		n.regainRelay()
		later := mailThat("goes")
		later.ScheduledAt = time.Now().Add(48 * time.Hour)
		enqueue(t, w.queue, 1, later)
		enqueue(t, w.queue, 1, mailThat("No such mailbox"))
		w.expect(time.Minute, "1 email could not be sent")
		// From here on, any query would fail and be logged.
		w.closeDatabase()
		w.expect(time.Hour)
		if n.stop(); n.log.Len() > 0 {
			t.Error(n.log.String())
		}
	})
}

func TestOnlyTheFirstToMoveAMarkIsHeard(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, database string) {
		db, err := store.Open(t.Context(), store.Options{Database: database})
		testenv.Check(t, err)
		defer db.Close()
		q := queue.New(db, queue.Config{}, slog.New(slog.DiscardHandler))
		for _, move := range [][2]int64{{0, 1 << 50}, {0, 7}, {1 << 50, -1 << 51}, {1 << 50, 9}} {
			testenv.Check(t, q.MoveMark(t.Context(), "test", move[0], move[1], []queue.Draft{webhookSaying("hello")}))
		}
		mark, err := q.Mark(t.Context(), "test")
		testenv.Check(t, err)
		totals, err := q.Totals(t.Context(), webhookLane)
		if testenv.Check(t, err); mark != -1<<51 || totals.Unsent != 2 {
			t.Errorf("the mark is %d, with %d jobs", mark, totals.Unsent)
		}
	})
}

func TestPauseOfSomeMailIsToldWithItsAdviceAndNoRecipient(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		n := w.startNode()
		stream := breaker.Stream{App: "shop", Domain: "shop.example", Priority: queue.Normal}
		fault := &breaker.Fault{Code: "550", Reply: "550 not for ada@example.org", Cause: "The relay refused it", Advice: "Ask the provider."}
		pausing := func(group breaker.Group) {
			pauses := []breaker.Pause{{Group: group, Stream: stream, To: "ada@example.org", Fault: fault, Since: time.Now()}}
			n.relay.Store(&queue.RelayHealth{Name: "ses", Status: breaker.Status{Reached: true, Proven: true, Pauses: pauses}})
		}
		pausing(stream.Group().To("ada@example.org"))
		w.expect(time.Hour)
		pausing(stream.Group())
		text := w.expect(time.Hour, "Relay ses refuses some mail")[0].Message
		if !strings.Contains(text, "app shop from shop.example") || !strings.Contains(text, fault.Advice) || strings.Contains(text, "@") {
			t.Errorf("the alert says %q", text)
		}
		n.regainRelay()
		w.expect(time.Minute, "Relay ses holds no more mail back")
	})
}

func TestFillingDiskIsToldOnceForEachStepAndThenLeftAsleep(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 100)
		n := w.startNode()
		fill := func(percent int64, taking store.Rung) {
			n.space.Store(&store.Space{Size: 10e9, Room: (100 - percent) * 1e8, Taking: taking})
		}
		fill(79, store.BulkMail)
		w.expect(time.Hour)
		fill(80, store.OrdinaryMail)
		if text := w.expect(15*time.Second, "The disk is filling up")[0].Message; !strings.Contains(text, "80% of the disk's 10 GB") || !strings.Contains(text, "Bulk jobs wait") {
			t.Errorf("the alert says %q", text)
		}
		fill(99, store.HighMail)
		w.expect(15*time.Second, "Mail is refused for lack of space")
		for range 5 { // each message that is sent makes room for one more
			fill(97, store.OrdinaryMail)
			w.expect(20 * time.Second)
			fill(99, store.HighMail)
			w.expect(20 * time.Second)
		}
		fill(76, store.BulkMail)
		w.expect(time.Hour, "Mail is accepted again")
		fill(74, store.BulkMail)
		w.expect(time.Hour, "The disk has room again")

		fill(85, store.BulkMail)
		w.expect(time.Minute, "The disk is filling up")
		w.closeDatabase()
		w.expect(time.Hour)
		if n.stop(); n.log.Len() > 0 {
			t.Error(n.log.String())
		}
	})
}
