package admin

import (
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

const pageSize = 50

// A listing is one page of rows, with links to the pages beside it, if there are any.
type listing struct {
	Rows         []row
	Newer, Older string
}

// list returns the page that the request's after or before asks for.
func (s *site) list(c echo.Context, q query) (l listing, err error) {
	filter := q.filter
	// What is not an id gives the first page.
	if filter.After, _ = queue.ParseID(c.QueryParam("after")); filter.After == 0 {
		filter.Before, _ = queue.ParseID(c.QueryParam("before"))
	}
	filter.CursorAt = readStamp(c.QueryParam("at"))
	records, more, err := s.Outbox.List(c.Request().Context(), callerOf(c), filter, pageSize)
	if err != nil {
		return l, err
	}
	// At the newest end, or past an end because the rest was retried or deleted, a full first page is more use.
	if filter.Before != 0 && !more || filter.After != 0 && len(records) == 0 {
		filter.After, filter.Before = 0, 0
		records, more, err = s.Outbox.List(c.Request().Context(), callerOf(c), filter, pageSize)
	}
	for _, record := range records {
		l.Rows = append(l.Rows, q.row(record))
	}
	if filter.After != 0 || filter.Before != 0 {
		l.Newer = turnPage(*c.Request().URL, filter, "before", records[0])
	}
	if more {
		l.Older = turnPage(*c.Request().URL, filter, "after", records[len(records)-1])
	}
	return l, err
}

func (l listing) isWhole() bool { return l.Newer == "" && l.Older == "" }

func turnPage(current url.URL, filter queue.Filter, direction string, from outbox.Record) string {
	values := current.Query()
	values.Del("after")
	values.Del("before")
	values.Set(direction, from.ID.String())
	if filter.ByFailure {
		values.Set("at", stamp(from.UpdatedAt))
	}
	current.RawQuery = values.Encode()
	return current.RequestURI()
}

// stamp is a time for a URL or a form, as exact as it is stored.
func stamp(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }

// readStamp returns the zero time for anything that stamp did not write.
func readStamp(text string) time.Time {
	if micros, err := strconv.ParseInt(text, 10, 64); err == nil && micros > 0 {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}
