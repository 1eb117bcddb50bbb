package admin

import (
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
)

func (s *site) pauseBulk(c echo.Context, job bulk.Job) error {
	if err := s.Bulk.Pause(c.Request().Context(), job); err != nil {
		return err
	}
	s.audit(c, apps.PausedBulk, apps.Of(job.ID.String(), job.Owner))
	return done(c, bulkPath(job.ID), "")
}

func (s *site) resumeBulk(c echo.Context, job bulk.Job) error {
	if err := s.Bulk.Resume(c.Request().Context(), job); err != nil {
		return err
	}
	s.audit(c, apps.ResumedBulk, apps.Of(job.ID.String(), job.Owner))
	return done(c, bulkPath(job.ID), "")
}
