package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/store"
)

type routeName struct {
	lane  Lane
	route string
}

// An ownRoute has a dispatcher, senders and a breaker to itself, so that nothing which befalls it delays other jobs.
type ownRoute struct {
	*outlet
	closed chan struct{}
}

type ownRoutes struct {
	mu      sync.RWMutex
	open    map[routeName]*ownRoute
	start   func(*ownRoute) // nil unless the queue runs
	running sync.WaitGroup
}

// OpenRoute gives the jobs of one route an outlet of their own, in place of any that they had.
func (q *EmailQueue) OpenRoute(route string, config Outlet) {
	d := newDispatcher(q)
	d.stopping = make(chan struct{})
	d.add(config)
	r := &ownRoute{d.outlets[0], make(chan struct{})}
	q.CloseRoute(config.Lane, route)
	q.routes.mu.Lock()
	defer q.routes.mu.Unlock()
	q.routes.open[routeName{config.Lane, route}] = r
	if q.routes.start != nil {
		q.routes.start(r)
		q.repoll.raise() // its jobs may have come first
	}
}

// CloseRoute leaves a route's jobs waiting. It does not wait for the sends in flight.
func (q *EmailQueue) CloseRoute(lane Lane, route string) {
	q.routes.mu.Lock()
	defer q.routes.mu.Unlock()
	if r := q.routes.open[routeName{lane, route}]; r != nil {
		close(r.closed)
		delete(q.routes.open, routeName{lane, route})
	}
}

// RouteStatus is how an open route is doing, as this node sees it.
func (q *EmailQueue) RouteStatus(lane Lane, route string) breaker.Status {
	if r := q.ownRoute(lane, route); r != nil {
		return r.breaker.Status(time.Now())
	}
	return breaker.Status{}
}

func (q *EmailQueue) ownRoute(lane Lane, route string) *ownRoute {
	q.routes.mu.RLock()
	defer q.routes.mu.RUnlock()
	return q.routes.open[routeName{lane, route}]
}

// dispatcherOf is nil if a track's jobs have nowhere to go.
func (q *EmailQueue) dispatcherOf(track store.Track) *dispatcher {
	if r := q.ownRoute(track.Lane, track.Route); r != nil {
		return r.dispatcher
	}
	if d := q.lanes[track.Lane]; d != nil && len(d.outlets) > 0 {
		return d
	}
	return nil
}

// everyOutlet is the lanes' outlets, and those of open routes.
func (q *EmailQueue) everyOutlet() []*outlet {
	all := slices.Collect(q.outlets)
	q.routes.mu.RLock()
	defer q.routes.mu.RUnlock()
	for _, r := range q.routes.open {
		all = append(all, r.outlet)
	}
	return all
}

// mailDispatchers is the mail lane's dispatcher, and those of its open routes.
func (q *EmailQueue) mailDispatchers() (all []*dispatcher) {
	for _, o := range q.everyOutlet() {
		if o.Lane == Mail && !slices.Contains(all, o.dispatcher) {
			all = append(all, o.dispatcher)
		}
	}
	return all
}

// begin runs the routes that are open, and those that will be, until ctx ends.
func (routes *ownRoutes) begin(ctx, sending context.Context) {
	routes.mu.Lock()
	defer routes.mu.Unlock()
	routes.start = func(r *ownRoute) { routes.running.Go(func() { r.run(ctx, sending) }) }
	for _, r := range routes.open {
		routes.start(r)
	}
}

// end waits for the routes' senders.
func (routes *ownRoutes) end() {
	routes.mu.Lock()
	routes.start = nil
	routes.mu.Unlock()
	routes.running.Wait()
}

func (r *ownRoute) run(ctx, sending context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-r.closed:
			stop()
		case <-ctx.Done():
		}
	}()
	// Many routes never get a job, and need no senders.
	r.dispatcher.tracks.changed.wait(ctx, time.Time{}, time.Time{})
	var senders sync.WaitGroup
	senders.Go(func() { r.outlet.run(ctx, sending) })
	r.dispatcher.dispatch(ctx)
	close(r.dispatcher.stopping)
	r.recall(sending)
	senders.Wait()
}
