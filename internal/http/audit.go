package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
)

func (s *server) listAudit(c echo.Context) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	entries, more, err := s.Apps.AuditTrail(c.Request().Context(), page.after, page.before, page.limit)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, listOf[apps.AuditEntry]{"list", more, orEmpty(entries)})
}
