package admin

import (
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/queue"
)

type auditView struct {
	Entries      []apps.AuditEntry
	Operators    []apps.Operator
	Newer, Older string
}

func (s *site) auditTrail(c echo.Context) error {
	after, _ := queue.ParseID(c.QueryParam("after")) // what is not an id gives the first page
	entries, more, err := s.Apps.AuditTrail(c.Request().Context(), after, 0, pageSize)
	if err != nil {
		return err
	}
	view := auditView{Entries: entries, Operators: s.Apps.Current().Operators()}
	if after != 0 {
		view.Newer = "/admin/audit"
	}
	if more {
		view.Older = link("/admin/audit", "after", entries[len(entries)-1].ID.String())
	}
	return show(s, c, page{File: "audit", Title: "Audit trail", Section: "audit"}, view)
}
