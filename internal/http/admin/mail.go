package admin

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

type mailView struct {
	listing
	Q        string
	Status   queue.Status
	Statuses []queue.Status
}

func (s *site) allMail(c echo.Context) (err error) {
	view := mailView{Q: strings.TrimSpace(c.QueryParam("q")), Statuses: queue.Statuses()}
	if status := queue.Status(c.QueryParam("status")); slices.Contains(view.Statuses, status) {
		view.Status = status
	}
	if view.listing, err = s.list(c, outbox.Search(queue.Filter{Lane: queue.Mail, Status: view.Status}, view.Q)); err != nil {
		return err
	}
	return show(s, c, page{File: "mail", Title: "All mail", Section: "mail"}, view)
}
