package notify

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// Each endpoint adds a job to every outcome's commit, so there is a limit for each app, and for the server.
const maxEndpoints, maxEventTypes = 100, 100

// Settings are changes to an endpoint. A nil field leaves that setting as it is.
type Settings struct {
	Endpoint *string
	Events   *[]string
	Status   *string
}

// The statuses of an endpoint.
const Enabled, Disabled = "enabled", "disabled"

// List returns the endpoints that a caller sees, newest first. One that acts for an app sees only that app's.
func (w *Webhooks) List(ctx context.Context, caller apps.Caller) (seen []Endpoint, err error) {
	now, err := w.directory.Fresh(ctx)
	for _, e := range w.endpointsIn(now) {
		if caller.Sees(e.App) {
			seen = append(seen, e.shown())
		}
	}
	return seen, err
}

// Get returns queue.ErrNotFound for an endpoint that the caller does not see.
func (w *Webhooks) Get(ctx context.Context, caller apps.Caller, id string) (Endpoint, error) {
	now, err := w.directory.Fresh(ctx)
	if err != nil {
		return Endpoint{}, err
	}
	e, err := w.find(now, caller, id)
	return e.shown(), err
}

func (w *Webhooks) find(now *apps.Snapshot, caller apps.Caller, id string) (Endpoint, error) {
	for _, e := range w.endpointsIn(now) {
		if strings.EqualFold(e.ID, id) && caller.Sees(e.App) {
			return e, nil
		}
	}
	return Endpoint{}, queue.ErrNotFound
}

// Add makes an endpoint for the app that the caller acts for, or else for every app.
func (w *Webhooks) Add(ctx context.Context, caller apps.Caller, s Settings) (Endpoint, error) {
	e := Endpoint{Endpoint: store.Endpoint{ID: uuid.NewString(), App: caller.App(), Secret: newSecret(), CreatedAt: w.store.Now()}}
	switch {
	case s.Endpoint == nil:
		return e, input.Required("endpoint")
	case s.Events == nil:
		return e, input.Required("events")
	}
	if err := w.set(&e, s); err != nil {
		return e, err
	}
	return e, w.directory.Change(ctx, caller, "webhook.create", func(now *apps.Snapshot) (apps.Plan, error) {
		if siblings := slices.DeleteFunc(w.endpointsIn(now), func(other Endpoint) bool { return other.App != e.App }); len(siblings) >= maxEndpoints {
			return apps.Plan{}, input.Invalidf("%s has %d endpoints already, which is the limit", cmp.Or(e.App, "the server"), maxEndpoints)
		}
		app, err := now.Keep(caller)
		return apps.Write(e.target(), append(app, e.put()...)...), err
	})
}

// Change changes an endpoint. Its waiting events go to a new URL too.
func (w *Webhooks) Change(ctx context.Context, caller apps.Caller, id string, s Settings) (Endpoint, error) {
	action := apps.Action("webhook.update")
	if s.Endpoint == nil && s.Events == nil && s.Status != nil {
		action = map[string]apps.Action{Enabled: "webhook.enable", Disabled: "webhook.disable"}[*s.Status]
	}
	return w.change(ctx, caller, action, id, func(e *Endpoint) ([]store.Checkpoint, error) {
		if s.Endpoint != nil || s.Events != nil {
			if err := e.checkWritable(); err != nil {
				return nil, err
			}
		}
		err := w.set(e, s)
		return e.put(), err
	})
}

// Rotate gives an endpoint a new secret. Posts are signed with the last one too, for secretOverlap.
func (w *Webhooks) Rotate(ctx context.Context, caller apps.Caller, id string) (Endpoint, error) {
	return w.change(ctx, caller, "webhook.rotate", id, func(e *Endpoint) ([]store.Checkpoint, error) {
		e.Secret, e.OldSecret, e.RotatedAt = newSecret(), e.Secret, w.store.Now()
		return e.put(), e.checkWritable()
	})
}

// Delete deletes an endpoint, and soon after, its waiting and dead events.
func (w *Webhooks) Delete(ctx context.Context, caller apps.Caller, id string) (Endpoint, error) {
	return w.change(ctx, caller, "webhook.delete", id, func(e *Endpoint) ([]store.Checkpoint, error) {
		return []store.Checkpoint{store.DeleteEndpoint(e.ID)}, e.checkWritable()
	})
}

// An edit changes an endpoint, and returns the writes that store the change.
type edit func(*Endpoint) ([]store.Checkpoint, error)

func (w *Webhooks) change(ctx context.Context, caller apps.Caller, action apps.Action, id string, edit edit) (e Endpoint, err error) {
	err = w.directory.Change(ctx, caller, action, func(now *apps.Snapshot) (_ apps.Plan, err error) {
		if e, err = w.find(now, caller, id); err != nil {
			return apps.Plan{}, err
		}
		writes, err := edit(&e)
		return apps.Write(e.target(), writes...), err
	})
	return e.shown(), err
}

func (w *Webhooks) set(e *Endpoint, s Settings) (err error) {
	if s.Endpoint != nil {
		e.URL = strings.TrimSpace(*s.Endpoint)
		if _, err := ParseURL(e.URL); err != nil {
			return input.Invalidf("endpoint %v", err)
		}
	}
	if s.Events != nil {
		if e.Events, err = parseEvents(*s.Events); err != nil {
			return err
		}
	}
	switch {
	case s.Status == nil, *s.Status == e.Status():
	case *s.Status == Enabled:
		e.DisabledAt, e.DisabledCause = time.Time{}, ""
	case *s.Status == Disabled:
		e.DisabledAt, e.DisabledCause = w.store.Now(), "An operator disabled it"
	default:
		return input.Invalidf("status: %s is neither enabled nor disabled", input.Excerpt(*s.Status))
	}
	return nil
}

func parseEvents(names []string) (events []string, err error) {
	switch {
	case len(names) == 0:
		return nil, input.Invalidf("events: give at least one, such as email.failed")
	case len(names) > maxEventTypes:
		return nil, input.TooMany("events", maxEventTypes)
	}
	for i, name := range names {
		if !isEventType(name) {
			return nil, input.Invalidf("events[%d]: %s is no event: mailq posts %s", i, input.Excerpt(name), strings.Join(EventTypes(), ", "))
		}
		if !slices.Contains(events, name) {
			events = append(events, name)
		}
	}
	return events, nil
}
