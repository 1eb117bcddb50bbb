package admin

import (
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

const pageSize = 50

// A listing is one page of rows, with links to the pages beside it, if there are any.
type listing struct {
	Rows         []row
	Newer, Older string
}

// findPage returns the page that the request's after or before asks for, and whether there are newer and older ones.
func findPage[T any](c echo.Context, find func(after, before queue.ID) ([]T, bool, error)) (found []T, newer, older bool, err error) {
	var before queue.ID
	after, _ := queue.ParseID(c.QueryParam("after")) // what is not an id gives the first page
	if after == 0 {
		before, _ = queue.ParseID(c.QueryParam("before"))
	}
	found, more, err := find(after, before)
	// At the newest end, or past an end because the rest has gone, a full first page is more use.
	if err == nil && (before != 0 && !more || after != 0 && len(found) == 0) {
		after, before = 0, 0
		found, more, err = find(0, 0)
	}
	return found, after != 0 || before != 0, more, err
}

func (s *site) list(c echo.Context, q query) (l listing, err error) {
	filter := q.filter
	filter.CursorAt = readTimestamp(c.QueryParam("at"))
	records, newer, older, err := findPage(c, func(after, before queue.ID) ([]outbox.Record, bool, error) {
		filter.After, filter.Before = after, before
		return s.Outbox.List(c.Request().Context(), gate.Caller(c), filter, pageSize)
	})
	if err != nil {
		return l, err
	}
	for _, record := range records {
		l.Rows = append(l.Rows, q.row(record))
	}
	if newer {
		l.Newer = turnPage(*c.Request().URL, filter, "before", records[0])
	}
	if older {
		l.Older = turnPage(*c.Request().URL, filter, "after", records[len(records)-1])
	}
	return l, nil
}

func (l listing) isWhole() bool { return l.Newer == "" && l.Older == "" }

func turnPage(current url.URL, filter queue.Filter, direction string, from outbox.Record) string {
	values := current.Query()
	values.Del("after")
	values.Del("before")
	values.Set(direction, from.ID.String())
	if filter.ByFailure {
		values.Set("at", timestamp(from.UpdatedAt))
	}
	current.RawQuery = values.Encode()
	return current.RequestURI()
}

// timestamp is a time for a URL or a form, as exact as it is stored.
func timestamp(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }

// readTimestamp returns the zero time for anything that timestamp did not write.
func readTimestamp(text string) time.Time {
	if micros, err := strconv.ParseInt(text, 10, 64); err == nil && micros > 0 {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}
