package http

import (
	"cmp"
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// filterNames are the filters that every list of mail takes.
var filterNames = []string{"q", "app", "bulk", "from", "tag", "since", "until"}

func takesFilters(others ...string) echo.MiddlewareFunc {
	return takes(slices.Concat(filterNames, others)...)
}

// filtered narrows a filter by those in the query.
func (s *server) filtered(c echo.Context, f queue.Filter) (_ queue.Filter, err error) {
	query := c.QueryParams()
	if query.Has("app") { // the admin key's own mail has the empty name
		f.App = new(query.Get("app"))
	}
	if id := query.Get("bulk"); id != "" && f.Bulk.UnmarshalText([]byte(id)) != nil {
		return f, invalid("bulk: %s is not the id of a bulk job", input.Excerpt(id))
	}
	for name, narrow := range map[string]func(queue.Filter, string) (queue.Filter, error){"from": outbox.From, "tag": outbox.Tagged} {
		if typed := query.Get(name); typed != "" {
			if f, err = narrow(f, typed); err != nil {
				return f, err
			}
		}
	}
	search, err := outbox.ParseSearch(query.Get("q"))
	if err = cmp.Or(err, readTime(c, "since", &f.Since), readTime(c, "until", &f.Until)); err != nil {
		return f, err
	}
	return s.Outbox.Find(c.Request().Context(), gate.Caller(c), f, search)
}
