package admin

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

const pageSize = 50

// A listing is one page of records, with links to the pages beside it, if there are any.
type listing struct {
	Records      []outbox.Record
	Newer, Older string
}

// list returns the page that the request's after or before asks for.
func (s *site) list(c echo.Context, filter queue.Filter) (l listing, err error) {
	// What is not an id gives the first page.
	if filter.After, _ = queue.ParseID(c.QueryParam("after")); filter.After == 0 {
		filter.Before, _ = queue.ParseID(c.QueryParam("before"))
	}
	records, more, err := s.Outbox.List(c.Request().Context(), callerOf(c), filter, pageSize)
	if err != nil {
		return l, err
	}
	// At the newest end, or past an end because the rest was retried or deleted, a full first page is more use.
	if filter.Before != 0 && !more || filter.After != 0 && len(records) == 0 {
		filter.After, filter.Before = 0, 0
		records, more, err = s.Outbox.List(c.Request().Context(), callerOf(c), filter, pageSize)
	}
	l.Records = records
	if filter.After != 0 || filter.Before != 0 {
		l.Newer = turnPage(*c.Request().URL, "before", records[0].ID)
	}
	if more {
		l.Older = turnPage(*c.Request().URL, "after", records[len(records)-1].ID)
	}
	return l, err
}

func turnPage(current url.URL, direction string, from queue.ID) string {
	query := current.Query()
	query.Del("after")
	query.Del("before")
	query.Set(direction, from.String())
	current.RawQuery = query.Encode()
	return current.RequestURI()
}
