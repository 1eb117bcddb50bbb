package admin

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A search picks the messages of a list. It travels whole in the list's links and forms, so that an action or an
// export never reaches further than what was shown.
type search struct {
	Lane     queue.Lane
	App      string
	Bulk     string
	Status   queue.Status
	Reason   queue.Reason
	Cause, Q string
	InPart   bool // a whole address in Q is taken as text too
}

func readSearch(values url.Values) search {
	return search{
		Lane: cmp.Or(queue.Lane(values.Get("lane")), queue.Mail), App: values.Get("app"), Bulk: values.Get("bulk"),
		Status: queue.Status(values.Get("status")), Reason: queue.Reason(values.Get("reason")), Cause: values.Get("cause"),
		Q: strings.TrimSpace(values.Get("q")), InPart: values.Has("part"),
	}
}

// At is the URL of path with this search.
func (s search) At(path string) string {
	if s.Lane == queue.Mail {
		s.Lane = ""
	}
	part := ""
	if s.InPart {
		part = "1"
	}
	return link(path, "lane", string(s.Lane), "app", s.App, "bulk", s.Bulk, "status", string(s.Status),
		"reason", string(s.Reason), "cause", s.Cause, "q", s.Q, "part", part)
}

// Whole is the search for all of the lane.
func (s search) Whole() search { return search{Lane: s.Lane} }

// Narrowed reports whether the search leaves out any of its lane.
func (s search) Narrowed() bool { return s != s.Whole() }

// WithStatus is the same search among other mail.
func (s search) WithStatus(status queue.Status) search {
	s.Status, s.Reason, s.Cause = status, "", ""
	return s
}

// WithCause is the same search within another cause, or with empty values within all.
func (s search) WithCause(reason queue.Reason, cause string) search {
	s.Reason, s.Cause = reason, cause
	return s
}

// WithParts is the same search in senders and longer addresses too.
func (s search) WithParts() search {
	s.InPart = true
	return s
}

// covers reports whether a failure is among those that the search is for.
func (s search) covers(reason queue.Reason, cause string) bool {
	return (s.Reason == "" || s.Reason == reason) && (s.Cause == "" || s.Cause == cause)
}

// A query is a search that is ready to run.
type query struct {
	search
	Typed  outbox.Search
	filter queue.Filter
	// NoMailTo is set if Q is an address that nothing went to, so that it was taken as text.
	NoMailTo string
}

func (s *site) queryOf(c echo.Context, wanted search) (q query, err error) {
	q = query{search: wanted, filter: queue.Filter{Lane: wanted.Lane, Status: wanted.Status, Reason: wanted.Reason, Cause: wanted.Cause}}
	if q.Typed, err = outbox.ParseSearch(q.Q); err != nil {
		return q, err
	}
	if q.InPart {
		q.Typed = q.Typed.InPart()
	}
	q.filter.App = ownerWanted(q.App)
	if q.Bulk != "" {
		if q.filter.Bulk, err = queue.ParseID(q.Bulk); err != nil {
			return q, err
		}
	}
	q.filter, err = s.Outbox.Find(c.Request().Context(), gate.Caller(c), q.filter, q.Typed)
	return q, err
}

// lookUp is queryOf for a list, where what looks like a whole address may be part of one, or a sender. An action
// never widens its search so: a repeat would reach other people's mail.
func (s *site) lookUp(c echo.Context, wanted search) (query, error) {
	q, err := s.queryOf(c, wanted)
	if err != nil || q.Typed.Address == "" || q.filter.Address != "" {
		return q, err
	}
	address := q.Typed.Address
	q, err = s.queryOf(c, wanted.WithParts())
	q.NoMailTo = address
	return q, err
}

func ownerOf(app string) string {
	if app == apps.AdminApp {
		return ""
	}
	return app
}

// ownerWanted is nil for any app.
func ownerWanted(app string) *string {
	if app == "" {
		return nil
	}
	return new(ownerOf(app))
}

// appValue is how an app is named in a URL.
func appValue(owner string) string { return cmp.Or(owner, apps.AdminApp) }

func appName(app string) string { return cmp.Or(ownerOf(app), apps.AdminKeyName) }

// An appMenu is the filter by app. It is empty where there is nothing to choose.
type appMenu struct {
	Apps   []string // as appValue gives them
	Chosen string
}

func (s *site) appMenu(c echo.Context, chosen string) (appMenu, error) {
	menu := appMenu{Chosen: chosen}
	if !gate.Caller(c).May(apps.Oversee) {
		return menu, nil
	}
	totals, err := s.Queue.AppTotals(c.Request().Context())
	for _, owner := range slices.Sorted(maps.Keys(totals)) {
		menu.Apps = append(menu.Apps, appValue(owner))
	}
	if chosen != "" && !slices.Contains(menu.Apps, chosen) {
		menu.Apps = append(menu.Apps, chosen)
	}
	if chosen == "" && len(menu.Apps) < 2 {
		menu.Apps = nil
	}
	return menu, err
}
