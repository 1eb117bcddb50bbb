package http

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/queue"
)

// listOf is Resend's shape for a page of things.
type listOf[T any] struct {
	Object  string `json:"object"`
	HasMore bool   `json:"has_more"`
	Data    []T    `json:"data"`
}

type deleted struct {
	Object  string `json:"object"`
	ID      string `json:"id"`
	Deleted bool   `json:"deleted"`
}

// paged is what a list takes.
var paged = takes("limit", "after", "before")

// limitOf returns the size of the page that a request asks for, or usual.
func limitOf(c echo.Context, usual int) (int, error) {
	text := c.QueryParam("limit")
	limit, err := strconv.Atoi(text)
	switch {
	case c.QueryParam("after") != "" && c.QueryParam("before") != "":
		return 0, invalid("after and before: give only one of them")
	case text == "":
		return usual, nil
	case err != nil || limit < 1 || limit > 100:
		return 0, invalid("limit: %q is not a number from 1 to 100", text)
	}
	return limit, nil
}

// answerList answers with the part of a short list that limit, after and before ask for, which by default is all of it.
func answerList[T, Shown any](c echo.Context, all []T, idOf func(T) string, show func(T) Shown) error {
	limit, err := limitOf(c, len(all))
	if err != nil {
		return err
	}
	after, before := c.QueryParam("after"), c.QueryParam("before")
	cursor := slices.IndexFunc(all, func(item T) bool { return strings.EqualFold(idOf(item), after+before) })
	if cursor < 0 && after+before != "" {
		return invalid("after or before: %.100q is not in this list", after+before)
	}
	start, end := cursor+1, min(cursor+1+limit, len(all))
	part := listOf[Shown]{Object: "list", HasMore: end < len(all), Data: []Shown{}}
	if before != "" {
		start, end = max(cursor-limit, 0), cursor
		part.HasMore = start > 0
	}
	for _, item := range all[start:end] {
		part.Data = append(part.Data, show(item))
	}
	return answer(c, http.StatusOK, part)
}

// A page is the part of a long list, in the order of its ids, that a request asks for.
type page struct {
	limit         int
	after, before queue.ID
}

func pageOf(c echo.Context) (p page, err error) {
	for name, cursor := range map[string]*queue.ID{"after": &p.after, "before": &p.before} {
		if text := c.QueryParam(name); text != "" && cursor.UnmarshalText([]byte(text)) != nil {
			return p, invalid("%s: %q is not an id", name, text)
		}
	}
	p.limit, err = limitOf(c, 20)
	return p, err
}

// A reference is the answer that only names what was made or changed.
type reference struct {
	Object string   `json:"object"`
	ID     queue.ID `json:"id"`
}

type counted struct {
	Count int `json:"count"`
}
