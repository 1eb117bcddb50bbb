package notify

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv"
)

// startApp returns a queue whose only endpoint is that of the settings.
func startApp(t *testing.T, answer func(body string) (int, string)) (*fakeApp, *queue.EmailQueue) {
	r := startWebhooks(t, Setting(url.URL{Scheme: "http", Host: "app"}, newSecret()))
	return r.listen("app", answer), r.queue
}

func webhookSaying(text string) queue.Draft { return draft(webhookLane, "test", mail.Normal, text) }

func expectSent(t *testing.T, q *queue.EmailQueue, want int) {
	t.Helper()
	totals, err := q.Totals(t.Context(), webhookLane)
	if testenv.Check(t, err); totals.Sent != want {
		t.Errorf("%+v, want %d sent", totals, want)
	}
}

func TestBacklogDoesNotHammerAnEndpointThatIsDown(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(10 * time.Minute)
		app, q := startApp(t, func(string) (int, string) {
			if time.Now().Before(back) {
				return http.StatusServiceUnavailable, ""
			}
			return http.StatusOK, ""
		})
		enqueue(t, q, 500, webhookSaying("hello"))
		time.Sleep(time.Until(back) - time.Second)
		if posts := app.posts.Load(); posts > 60 {
			t.Errorf("%d posts in ten minutes", posts)
		}
		time.Sleep(time.Minute)
		expectSent(t, q, 500)
	})
}

func TestEventsThatTheAppChokesOnDoNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		_, q := startApp(t, func(body string) (int, string) {
			if strings.Contains(body, "poison") {
				return http.StatusInternalServerError, ""
			}
			return http.StatusOK, ""
		})
		enqueue(t, q, 30, webhookSaying("poison"))
		time.Sleep(2 * time.Minute)
		enqueue(t, q, 50, webhookSaying("hello"))
		time.Sleep(30 * time.Second)
		expectSent(t, q, 50)
	})
}

func TestRetryAfterHoldsEverySenderInEitherForm(t *testing.T) {
	t.Parallel()
	for _, retryAfter := range []string{"120", "Sat, 01 Jan 2000 00:02:00 GMT"} {
		synctest.Test(t, func(t *testing.T) {
			var limited atomic.Bool
			app, q := startApp(t, func(string) (int, string) {
				if !limited.Swap(true) {
					return http.StatusTooManyRequests, retryAfter
				}
				return http.StatusOK, ""
			})
			enqueue(t, q, 1, webhookSaying("first"))
			synctest.Wait()
			enqueue(t, q, 40, webhookSaying("more"))
			time.Sleep(119 * time.Second)
			if posts := app.posts.Load(); posts != 1 {
				t.Errorf("%d posts during the wait", posts)
			}
			time.Sleep(2 * time.Second)
			expectSent(t, q, 41)
		})
	}
}

func TestSilentEndpointTimesOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		_, q := startApp(t, func(string) (int, string) { return 0, "" })
		enqueue(t, q, 1, webhookSaying("hello"))
		time.Sleep(postTimeout + time.Second)
		records, _, err := q.List(t.Context(), queue.Filter{Lane: webhookLane}, 1)
		if testenv.Check(t, err); records[0].Status != queue.Delayed || records[0].Reply() != "no answer within 15s" {
			t.Errorf("got %+v", records[0])
		}
	})
}
