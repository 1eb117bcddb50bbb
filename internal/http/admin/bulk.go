package admin

import (
	"errors"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

func (s *site) bulkRoutes(g routes) {
	g.GET("/bulk", s.bulkJobs)
	g.POST("/bulk", s.uploadList)
	g.GET("/bulk/:id/edit", s.withDraft(s.showStep))
	g.POST("/bulk/:id/edit", s.withDraft(s.saveStep))
	g.GET("/bulk/:id/preview", s.withDraft(s.showReview))
	g.GET("/bulk/:id/preview/:row", s.withDraft(s.serveBulkRow))
	g.GET("/bulk/:id/left-out.csv", s.withDraft(s.exportLeftOut))
	g.POST("/bulk/:id/test", s.withDraft(s.sendBulkTest))
	g.GET("/bulk/:id/start", s.withDraft(s.askToSendAgain))
	g.POST("/bulk/:id/start", s.withDraft(s.startBulk))
	g.POST("/bulk/:id/discard", s.withDraft(s.discardBulk))
	g.GET("/bulk/:id/cancel", s.askToCancelBulk)
	g.GET("/bulk/:id/rows.csv", s.ServeRows)
	g.GET("/bulk/:id", s.bulkJob)
	g.POST("/bulk/:id/cancel", s.cancelBulk)
	g.POST("/bulk/:id/pause", s.changeBulk(apps.PausedBulk, s.Bulk.Pause))
	g.POST("/bulk/:id/resume", s.changeBulk(apps.ResumedBulk, s.Bulk.Resume))
	g.GET("/bulk/:id/rejected.csv", s.ServeRejections)
}

// bulkCaller returns the viewer as they act for the app of the job in the path.
func (s *site) bulkCaller(c echo.Context) (caller apps.Caller, id queue.ID, err error) {
	if id, err = queue.ParseID(c.Param("id")); err == nil {
		caller, err = s.Bulk.ActFor(c.Request().Context(), gate.Caller(c), id)
	}
	return caller, id, err
}

func bulkPath(id queue.ID) string { return "/admin/bulk/" + id.String() }

type bulkJobsView struct {
	listing
	Jobs    []bulkProgress
	Apps    appMenu
	Drafts  []bulk.Job
	SendAs  appMenu
	Refused string
}

func (s *site) bulkJobs(c echo.Context) error { return s.showBulkJobs(c, "", &refusal{}) }

func (s *site) showBulkJobs(c echo.Context, sendAs string, refused *refusal) error {
	app, filter := c.QueryParam("app"), queue.Filter{}
	filter.After, _ = queue.ParseID(c.QueryParam("after")) // what is not an id gives the first page
	filter.App = ownerWanted(app)
	jobs, jobsErr := s.Bulk.List(c.Request().Context(), gate.Caller(c), filter, pageSize+1)
	menu, menuErr := s.appMenu(c, app)
	drafts, draftsErr := s.Bulk.Drafts(c.Request().Context(), gate.Caller(c), sampleSize)
	if err := errors.Join(jobsErr, menuErr, draftsErr); err != nil {
		return err
	}
	view := bulkJobsView{Apps: menu, SendAs: s.sendAs(c, sendAs), Drafts: drafts, Refused: refused.Message}
	if filter.After != 0 {
		view.Newer = link("/admin/bulk", "app", app)
	}
	if len(jobs) > pageSize {
		jobs = jobs[:pageSize]
		view.Older = link("/admin/bulk", "app", app, "after", jobs[pageSize-1].ID.String())
	}
	for _, job := range jobs {
		view.Jobs = append(view.Jobs, bulkProgress{job})
	}
	return show(s, c, page{File: "bulk", Title: "Bulk", Section: "bulk", Status: refused.Status, Live: true}, view)
}
