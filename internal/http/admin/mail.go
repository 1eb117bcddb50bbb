package admin

import (
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

type mailView struct {
	listing
	viewer
	Search   query
	Apps     appMenu
	Statuses []queue.Status
	Count    int // as far as they are counted
}

// countAtMost keeps a search that matches most of a long history as quick as its first page.
const countAtMost = 10_000

// capped is for a count that stopped just past countAtMost.
func capped(n int) string {
	if n > countAtMost {
		return "over " + number(countAtMost)
	}
	return number(n)
}

func (s *site) allMail(c echo.Context) (err error) {
	view := mailView{viewer: viewerOf(c), Statuses: slices.Concat([]queue.Status{queue.Pending}, queue.Statuses())}
	wanted := readSearch(c.QueryParams())
	wanted.Lane = queue.Mail
	if !slices.Contains(view.Statuses, wanted.Status) {
		wanted.Status = ""
	}
	if view.Search, err = s.lookUp(c, wanted.WithStatus(wanted.Status)); err != nil {
		return err
	}
	if view.listing, err = s.list(c, view.Search); err != nil {
		return err
	}
	view.Count = len(view.Rows)
	if !view.isWhole() {
		if view.Count, err = s.Outbox.Count(c.Request().Context(), gate.Caller(c), view.Search.filter, countAtMost+1); err != nil {
			return err
		}
	}
	if view.Apps, err = s.appMenu(c, wanted.App); err != nil {
		return err
	}
	return show(s, c, page{File: "mail", Title: "All mail", Section: "mail"}, view)
}
