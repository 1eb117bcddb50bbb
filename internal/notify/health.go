package notify

import (
	"context"
	"slices"
	"time"

	"mailq/internal/apps"
	"mailq/internal/breaker"
	"mailq/internal/store"
)

// An Answer is how a post ended.
type Answer struct {
	At    time.Time
	Words string
	Taken bool
}

// Health is an endpoint, and how it is doing. Last and Pause are as this node sees it.
type Health struct {
	Endpoint
	store.EventBacklog
	Last  *Answer        // nil before the first post
	Pause *breaker.Pause // set while its events are held
}

// Health is List, with how each endpoint is doing.
func (w *Webhooks) Health(ctx context.Context, caller apps.Caller) ([]Health, error) {
	endpoints, err := w.List(ctx, caller)
	if err != nil || len(endpoints) == 0 {
		return nil, err
	}
	backlogs, err := w.store.EventBacklogs(ctx)
	all := make([]Health, len(endpoints))
	for i, e := range endpoints {
		all[i] = Health{Endpoint: e, EventBacklog: backlogs[e.route()]}
		if open, known := w.current.Load().byRoute[e.route()]; known {
			all[i].Last = open.last.Load()
		}
		pauses := w.queue.RouteStatus(webhookLane, e.route()).All()
		if pauses = slices.DeleteFunc(pauses, func(p breaker.Pause) bool { return p.Group.Level() == breaker.OneAddress }); len(pauses) > 0 {
			all[i].Pause = &pauses[0]
		}
	}
	return all, err
}
