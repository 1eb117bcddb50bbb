package notify

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"

	"mailq/internal/apps"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// Webhooks keeps an outlet open for each endpoint of the directory. It is safe for concurrent use.
type Webhooks struct {
	setting *Endpoint // nil if there is none
	store   *store.Store
	log     *slog.Logger
	client  *http.Client // one for all endpoints, so that their idle connections have one limit too
	sockets sockets

	directory *apps.Directory
	queue     *queue.EmailQueue
	current   atomic.Pointer[openEndpoints]
	deleted   chan struct{}
}

// openEndpoints is the endpoints at one moment. It never changes.
type openEndpoints struct {
	byRoute map[string]openEndpoint
	byApp   map[string][]Endpoint // those that are enabled
}

// eventsForAMail is how many events the store keeps disk space for, for each unsent mail. The apps' own endpoints count
// as one, or an app with many would use up the space of all the others.
func (o *openEndpoints) eventsForAMail() int {
	shared := len(o.byApp[everyApp])
	if len(o.byApp) > min(shared, 1) {
		return shared + 1
	}
	return shared
}

type openEndpoint struct {
	Endpoint
	last *atomic.Pointer[Answer]
}

// NewWebhooks returns Webhooks without endpoints, and gives a queue's config its lane. Follow starts them.
func NewWebhooks(setting *Endpoint, db *store.Store, config *queue.Config, log *slog.Logger) *Webhooks {
	w := &Webhooks{setting: setting, store: db, log: log, deleted: make(chan struct{}, 1)}
	w.client, w.sockets = newClient(maxSparePosts), newSockets(maxPosts, maxSparePosts)
	w.current.Store(&openEndpoints{})
	config.Routed, config.Hook, config.Announce = append(config.Routed, webhookLane), w.Events, w.Announce
	return w
}

// Follow keeps the queue's outlets in step with a directory.
func (w *Webhooks) Follow(directory *apps.Directory, q *queue.EmailQueue) {
	w.directory, w.queue = directory, q
	directory.Follow(w.apply)
}

// endpointsIn lists the stored endpoints, newest first, and then the setting's.
func (w *Webhooks) endpointsIn(now *apps.Snapshot) (endpoints []Endpoint) {
	var ofSetting store.Endpoint // its row has no URL, and holds only its status
	for _, row := range now.Endpoints() {
		if row.URL != "" {
			endpoints = append(endpoints, Endpoint{Endpoint: row})
		} else if w.setting != nil && row.ID == w.setting.ID {
			ofSetting = row
		}
	}
	if w.setting == nil {
		return endpoints
	}
	setting := *w.setting
	setting.DisabledAt, setting.DisabledCause = ofSetting.DisabledAt, ofSetting.DisabledCause
	return append(endpoints, setting)
}

func (w *Webhooks) apply(now *apps.Snapshot) {
	old, next := w.current.Load(), &openEndpoints{map[string]openEndpoint{}, map[string][]Endpoint{}}
	for _, e := range w.endpointsIn(now) {
		open, known := old.byRoute[e.route()]
		// A new outlet has a new breaker, so a corrected URL is not held for the old one's faults.
		if !known || e.URL != open.URL || e.Secret != open.Secret || !e.DisabledAt.Equal(open.DisabledAt) {
			open = w.open(e)
		}
		if next.byRoute[e.route()] = open; !e.Disabled() {
			next.byApp[e.App] = append(next.byApp[e.App], e)
		}
	}
	w.current.Store(next)
	w.store.ExpectFollowUps(next.eventsForAMail())
	for route := range old.byRoute {
		if _, kept := next.byRoute[route]; !kept {
			w.queue.CloseRoute(webhookLane, route)
			select {
			case w.deleted <- struct{}{}:
			default:
			}
		}
	}
}

func (w *Webhooks) open(e Endpoint) openEndpoint {
	open, d := openEndpoint{e, new(atomic.Pointer[Answer])}, e.destination()
	d.onAnswer, d.onGone = open.last.Store, func(ctx context.Context) { w.disableGone(ctx, e) }
	outlet := d.outlet(w.client, w.sockets.share())
	if !e.IsSetting {
		outlet.Name += " " + e.ID
	}
	w.queue.OpenRoute(e.route(), outlet)
	return open
}

// disableGone tells every node of a 410. If it fails, the sender still posts no more, and calls it for the next event.
func (w *Webhooks) disableGone(ctx context.Context, gone Endpoint) {
	_, err := w.change(ctx, apps.Mailq(), "webhook.disable", gone.ID, func(e *Endpoint) ([]store.Checkpoint, error) {
		if e.URL != gone.URL || e.Disabled() {
			return nil, queue.ErrTooLate
		}
		e.DisabledAt, e.DisabledCause = w.store.Now(), "It answered 410 Gone"
		return e.put(), nil
	})
	if err == nil {
		w.log.Warn("a webhook endpoint answered 410, and is now disabled", "id", gone.ID)
	}
}

// Run deletes the events of endpoints as those are deleted, until ctx ends.
func (w *Webhooks) Run(ctx context.Context) {
	for {
		select {
		case <-w.deleted:
			_ = w.store.DeleteStrayEvents(ctx) // the next sweep tries again, and reports a failure
		case <-ctx.Done():
			return
		}
	}
}
