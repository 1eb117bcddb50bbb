package queue_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/queue"
)

func TestIdleQueueMakesNoQueryButRetention(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		var book logbook
		lane := laneOf(queue.Mail, func(*queue.Job) queue.Outcome { return queue.Outcome{} })
		r := offline(t, plan{Config: queue.Config{Outlets: lane}, log: slog.New(slog.NewTextHandler(&book, nil))}).run()
		r.post(mail.Email{Subject: "tomorrow", ScheduledAt: "in 24 hours"})
		r.awaitSent(r.send("now"))
		time.Sleep(time.Second) // the start ends with one look at the search index
		synctest.Wait()

		// From here on any query fails, and every failure is logged.
		check(r.store.Close())
		r.store = nil
		time.Sleep(time.Hour + time.Second)
		synctest.Wait()
		equal(t, "sweeps", strings.Count(book.String(), "cannot delete old messages"), 12)
		equal(t, "log lines in\n"+book.String(), strings.Count(book.String(), "\n"), 12)
	})
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		lane := laneOf(queue.Mail, func(*queue.Job) queue.Outcome { return queue.Outcome{Fault: &breaker.Fault{Reply: "451 Later"}} })
		r := offline(t, plan{Config: queue.Config{Outlets: lane, RetryMin: 10 * time.Second, RetryMax: time.Minute, MaxAttempts: 6}}).run()
		id := r.send("deferred")
		time.Sleep(time.Hour)
		attempts := r.awaitDead(id, queue.Exhausted).Attempts
		for i, seconds := range []time.Duration{10, 20, 40, 60, 60} {
			if wait, most := attempts[i+1].At.Sub(attempts[i].At), seconds*time.Second; wait > most || wait < most*4/5-time.Microsecond {
				t.Errorf("wait %d was %v, want %v less up to a fifth", i+1, wait, most)
			}
		}
	})
}

func TestPanicInASenderCostsOnlyThatJobAnAttempt(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		var book logbook
		lane := laneOf("chat", func(job *queue.Job) queue.Outcome {
			if string(job.Payload) == "private words" {
				panic(string(job.Payload))
			}
			return queue.Outcome{Reply: "ok"}
		})
		r := offline(t, plan{Config: queue.Config{Outlets: lane}, log: slog.New(slog.NewTextHandler(&book, nil))}).run()
		job := func(payload string) queue.Draft {
			return queue.Draft{Lane: "chat", Summary: []byte("{}"), Payload: []byte(payload)}
		}
		ids := r.enqueue(job("private words"), job("fine"))
		equal(t, "the other's attempts", len(r.await(ids[1], queue.Sent).Attempts), 1)
		record := r.awaitDead(ids[0], queue.Exhausted)
		equal(t, "attempts", len(record.Attempts), 3)
		equal(t, "the reply", record.Reply(), "panic: private words")
		equal(t, "the log quotes the job", strings.Contains(book.String(), "private words"), false)
	})
}

func TestPanicInTheHookLeavesTheMessageSentOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{Config: queue.Config{Hook: func(queue.Event) []queue.Draft { panic("broken") }}}).run()
	r.awaitSent(r.sendMany(3)...)
	inOrder(t, subjects(r.server), "m0", "m1", "m2")
}

func TestHookHearsOfTheFirstDelayAndTheEnd(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		var heard []string
		outlets := append(
			laneOf(queue.Mail, func(*queue.Job) queue.Outcome { return queue.Outcome{Fault: &breaker.Fault{}} }),
			laneOf("news", func(job *queue.Job) queue.Outcome { heard = append(heard, string(job.Payload)); return queue.Outcome{} })...)
		r := offline(t, plan{Config: queue.Config{Outlets: outlets, Hook: func(e queue.Event) []queue.Draft {
			if e.Job.Lane != queue.Mail {
				return nil
			}
			return []queue.Draft{{Lane: "news", Summary: []byte("{}"), Payload: []byte(e.Status)}}
		}}}).run()
		r.awaitDead(r.send("deferred"), queue.Exhausted)
		synctest.Wait()
		inOrder(t, heard, "delivery_delayed", "failed")
	})
}

func TestMessageThatNoLongerRendersDiesAloneAndCanBeRetried(t *testing.T) {
	r := withRelays(t)
	templates := func(body string) *template.Set {
		return must(template.Load(fstest.MapFS{"invoice/subject.txt": {Data: []byte("Hello")}, "invoice/body.html": {Data: []byte(body)}}, ""))
	}
	// Mail in the first format holds only the name of its template. This has the variables number and name.
	byName := r.draft(mail.Email{Subject: "by name"})
	byName.Payload = must(os.ReadFile("../mail/testdata/format1/template.bin"))
	corrupt := r.draft(mail.Email{Subject: "corrupt"})
	corrupt.Payload = corrupt.Payload[:10]
	before, broken := r.send("before"), r.enqueue(byName)[0]
	unreadable, after := r.enqueue(corrupt)[0], r.send("after")
	r.composer.SetTemplates(templates("<p>Hello {{.due}}</p>"))

	r.run().awaitSent(before, after)
	r.awaitDead(unreadable, queue.Render)
	if reply := r.awaitDead(broken, queue.Render).Reply(); !strings.Contains(reply, `"due"`) {
		t.Errorf("%q does not name the variable", reply)
	}
	r.composer.SetTemplates(templates("<p>Hello again</p>"))
	_, _, err := r.RetryDead(t.Context(), queue.Filter{IDs: []queue.ID{broken}})
	check(err)
	r.awaitSent(broken)
	inOrder(t, subjects(r.server), "before", "after", "Facture 7")
}
