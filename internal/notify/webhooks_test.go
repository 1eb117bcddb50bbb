package notify

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/apps"
	"mailq/internal/queue"
	"mailq/internal/testenv"
)

// A fakeApp answers without a network, so that the clock can be fake.
type fakeApp struct {
	posts  atomic.Int64
	answer func(body string) (status int, retryAfter string) // status 0 never answers
}

func always(status int) func(string) (int, string) {
	return func(string) (int, string) { return status, "" }
}

// A webhookRig is a queue whose mail all gets through, with endpoints that are fakeApps.
type webhookRig struct {
	*Webhooks
	t          *testing.T
	hosts      sync.Map
	unanswered atomic.Int64 // posts that hang now
}

func (r *webhookRig) RoundTrip(request *http.Request) (*http.Response, error) {
	found, _ := r.hosts.Load(request.URL.Host)
	app := found.(*fakeApp)
	app.posts.Add(1)
	body, _ := io.ReadAll(request.Body)
	status, retryAfter := app.answer(string(body))
	if status == 0 {
		r.unanswered.Add(1)
		defer r.unanswered.Add(-1)
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: http.NoBody}, nil
}

func startWebhooks(t *testing.T, setting *Endpoint) *webhookRig {
	db, _ := openStore(t)
	log := slog.New(slog.DiscardHandler)
	directory, err := apps.Open(t.Context(), db, apps.Environment{}, log)
	testenv.Check(t, err)
	send := queue.Each(func(context.Context, *queue.Job, []byte) (queue.Outcome, time.Duration) { return queue.Outcome{}, 0 })
	config := queue.Config{Outlets: []queue.Outlet{{Lane: queue.Mail, Senders: 4, Send: send}}}
	r := &webhookRig{Webhooks: NewWebhooks(setting, db, &config, log), t: t}
	r.client.Transport = r
	r.Follow(directory, runQueue(t, db, config))
	background(t, r.Run)
	return r
}

func (r *webhookRig) listen(host string, answer func(string) (int, string)) *fakeApp {
	app := &fakeApp{answer: answer}
	r.hosts.Store(host, app)
	return app
}

// add gives an app, which it makes, an endpoint at a host of the app's name.
func (r *webhookRig) add(app string) (id string) {
	testenv.Check(r.t, r.directory.AddApp(r.t.Context(), apps.Admin(), app, apps.Settings{}))
	e, err := r.Add(r.t.Context(), apps.Admin().For(app), Settings{Endpoint: new("http://" + app), Events: new(EventTypes())})
	testenv.Check(r.t, err)
	return e.ID
}

// send returns when all that can happen without the clock has.
func (r *webhookRig) send(app string, n int) {
	enqueue(r.t, r.queue, n, queue.Draft{Lane: queue.Mail, Owner: app, Summary: []byte("{}"), Payload: []byte{}})
	synctest.Wait()
}

func (r *webhookRig) set(id string, s Settings) {
	_, err := r.Change(r.t.Context(), apps.Admin(), id, s)
	testenv.Check(r.t, err)
	synctest.Wait()
}

func (r *webhookRig) health() Health {
	all, err := r.Health(r.t.Context(), apps.Admin())
	testenv.Check(r.t, err)
	return all[0]
}

func expectPosts(t *testing.T, app *fakeApp, want int64) {
	t.Helper()
	if got := app.posts.Load(); got != want {
		t.Errorf("%d posts, want %d", got, want)
	}
}

func TestDeadAndHangingEndpointsDelayNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := startWebhooks(t, Setting(url.URL{Scheme: "http", Host: "all"}, newSecret()))
		r.listen("all", always(0))
		for i := range 24 {
			name := fmt.Sprint("dead", i)
			r.listen(name, always([]int{0, 0, 429, 500, 503, 404}[i%6]))
			r.add(name)
			r.send(name, webhookSenders+2)
		}
		shop := r.listen("shop", always(200))
		r.add("shop")
		for round := range int64(3) {
			r.send("shop", 20)
			expectPosts(t, shop, 20*(round+1)) // and no time has passed
			time.Sleep(postTimeout - time.Second)
		}
	})
}

func TestGoneDisablesAnEndpointUntilItIsEnabled(t *testing.T) {
	t.Parallel()
	for _, setting := range []*Endpoint{nil, Setting(url.URL{Scheme: "http", Host: "shop"}, newSecret())} {
		synctest.Test(t, func(t *testing.T) {
			r := startWebhooks(t, setting)
			if setting == nil {
				r.add("shop")
			}
			r.listen("shop", always(500))
			r.send("shop", 1) // this one is backing off when the 410 comes
			gone := r.listen("shop", always(410))
			r.send("shop", 1)
			r.send("shop", 5)
			time.Sleep(time.Minute)
			expectPosts(t, gone, 1)
			h := r.health()
			if !h.Disabled() || h.DisabledCause != "It answered 410 Gone" || h.Waiting != 0 || h.Dead != 2 {
				t.Errorf("got %+v", h)
			}

			back := r.listen("shop", always(200))
			r.set(h.ID, Settings{Status: new(Enabled)})
			_, _, err := r.queue.RetryDead(t.Context(), queue.Filter{Lane: webhookLane})
			testenv.Check(t, err)
			r.send("shop", 1)
			expectPosts(t, back, 3)
		})
	}
}

func TestWaitingEventsFollowANewURLAndGoWithTheirEndpoint(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := startWebhooks(t, nil)
		ids := map[string]string{}
		for _, app := range []string{"mended", "deleted", "closed"} {
			r.listen(app, always(503))
			ids[app] = r.add(app)
			r.send(app, 70)
		}
		time.Sleep(5 * time.Second)
		if h := r.health(); h.Pause == nil || h.Waiting != 70 || h.Last.Words != "503 Service Unavailable" {
			t.Errorf("got %+v", h)
		}
		r.set(ids["deleted"], Settings{Status: new(Disabled)}) // so that it has dead letters too
		_, err := r.Delete(t.Context(), apps.Admin(), ids["deleted"])
		testenv.Check(t, err)
		testenv.Check(t, r.directory.DeleteApp(t.Context(), apps.Admin(), "closed", r.queue))
		r.send("deleted", 1)
		if totals, err := r.queue.Totals(t.Context(), webhookLane); err != nil || totals.Unsent != 70 || totals.Failed != 0 {
			t.Errorf("%+v, want only the 70 of the endpoint that is left", totals)
		}

		moved := r.listen("moved", always(200))
		r.set(ids["mended"], Settings{Endpoint: new("http://moved")})
		time.Sleep(time.Minute)
		expectPosts(t, moved, 70)
	})
}

func TestRoomIsKeptForTheEventsOfUnsentMail(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := startWebhooks(t, nil)
		testenv.Check(t, r.queue.Pause())
		r.send("shop", 10)
		time.Sleep(time.Minute) // for the space to be measured
		without := r.store.Space().Room
		r.add("shop")
		if kept := without - r.store.Space().Room; kept < 10*3<<10 {
			t.Errorf("%d bytes more are kept", kept)
		}
	})
}

func TestHangingEndpointsHaveALimitedNumberOfSocketsAndLeaveOthersOne(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const hanging, spare = 3, 4
		r := startWebhooks(t, nil)
		r.sockets = newSockets(hanging+spare+1, spare)
		hang := func(app string) {
			r.listen(app, always(0))
			r.add(app)
			r.send(app, webhookSenders)
		}
		for i := range hanging {
			hang(fmt.Sprint("app", i))
		}
		shop := r.listen("shop", always(200))
		r.add("shop")
		r.send("shop", 20)
		expectPosts(t, shop, 20) // and no time has passed
		if open := r.unanswered.Load(); open != hanging+spare {
			t.Errorf("%d posts hang, want %d", open, hanging+spare)
		}

		hang("last")
		hang("surplus")
		time.Sleep(postTimeout - time.Second)
		if open := r.unanswered.Load(); open != hanging+spare+1 {
			t.Errorf("%d posts hang, want %d", open, hanging+spare+1)
		}
		records, _, err := r.queue.List(t.Context(), queue.Filter{Lane: webhookLane}, 1)
		if testenv.Check(t, err); records[0].Status != queue.Queued || records[0].Reply() != "" {
			t.Errorf("waiting for a socket has cost an event something: %+v", records[0])
		}
		r.hosts.Range(func(host, _ any) bool { r.listen(host.(string), always(200)); return true })
		time.Sleep(5 * time.Minute)
		expectSent(t, r.queue, (hanging+2)*webhookSenders+20)
	})
}
