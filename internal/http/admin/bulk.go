package admin

import (
	"errors"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/bulkfiles"
	"mailq/internal/queue"
)

func (s *site) bulkRoutes(g routes) {
	g.GET("/bulk", s.bulkJobs)
	g.POST("/bulk", s.stageBulk)
	g.GET("/bulk/:id/preview", s.withBulkID(s.previewBulk))
	g.GET("/bulk/:id/preview/:row", s.withBulkID(s.serveBulkRow))
	g.POST("/bulk/:id/start", s.withBulkID(s.startBulk))
	g.POST("/bulk/:id/discard", s.withBulkID(s.discardBulk))
	g.GET("/bulk/:id", s.withBulkJob(s.bulkJob))
	g.POST("/bulk/:id/cancel", s.withBulkJob(s.cancelBulk))
	g.POST("/bulk/:id/pause", s.withBulkJob(s.pauseBulk))
	g.POST("/bulk/:id/resume", s.withBulkJob(s.resumeBulk))
	g.GET("/bulk/:id/rejected.csv", s.withBulkJob(s.exportRejections))
}

// withBulkID gives its handler the viewer as they act for the job's app.
func (s *site) withBulkID(handle func(echo.Context, apps.Caller, queue.ID) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := queue.ParseID(c.Param("id"))
		if err != nil {
			return err
		}
		caller, err := s.Bulk.ActFor(c.Request().Context(), callerOf(c), id)
		if err != nil {
			return err
		}
		return handle(c, caller, id)
	}
}

func (s *site) withBulkJob(handle func(echo.Context, bulk.Job) error) echo.HandlerFunc {
	return s.withBulkID(func(c echo.Context, caller apps.Caller, id queue.ID) error {
		job, err := s.Bulk.Get(c.Request().Context(), caller, id)
		if err != nil {
			return err
		}
		return handle(c, job)
	})
}

func bulkPath(id queue.ID) string { return "/admin/bulk/" + id.String() }

// A bulkProgress is a job as people follow it: to them it is not done until its mail has gone.
type bulkProgress struct{ bulk.Job }

// Finished counts the rows that nothing more will happen to.
func (p bulkProgress) Finished() int { return p.Rejected + p.Queued - p.Mail.Unsent }

// Unfinished counts the others.
func (p bulkProgress) Unfinished() int {
	if p.Status == bulk.Failed { // its other rows will never be read
		return p.Mail.Unsent
	}
	return p.Rows - p.Finished()
}

func (p bulkProgress) Active() bool {
	return p.Status == bulk.Waiting || p.Status == bulk.Running || p.Status == bulk.Paused || p.Mail.Unsent > 0
}

// Waits says what holds the job up, if anything does.
func (p bulkProgress) Waits() string {
	return map[bulk.Wait]string{
		bulk.ForRoom:       "It waits for room in the queue, and goes on by itself. Bulk mail may fill half of the queue, or a quarter before its scheduled time.",
		bulk.ForDisk:       "It waits for disk space, and goes on by itself. What is left is kept for other mail.",
		bulk.ForDailyLimit: "Its app has reached its daily limit. It goes on by itself at 00:00 UTC, or when the limit is raised.",
		bulk.ForRecovery:   "mailq stopped several times while it ran this job. It is about to try the job alone.",
	}[p.WaitingFor]
}

// A badge is a word, and the class that colours it.
type badge struct{ Word, Tone string }

func (p bulkProgress) Badge() badge {
	switch {
	case p.Status == bulk.Canceled, p.Status == bulk.Failed:
		return badge{capitalized(string(p.Status)), string(p.Status)}
	case p.Status == bulk.Paused:
		return badge{"Paused", "warn"}
	case p.WaitingFor != "":
		return badge{"Waiting", "queued"}
	case p.Status != bulk.Done:
		return badge{capitalized(string(p.Status)), "queued"}
	case p.Active():
		return badge{"Queued", "queued"}
	default:
		return badge{"Done", "sent"}
	}
}

type bulkJobsView struct {
	listing
	Jobs      []bulkProgress
	Apps      appMenu
	Templates []string
	SendAs    appMenu
	Typed     map[string]string // of a refused upload
	Refused   string
}

func (s *site) bulkJobs(c echo.Context) error { return s.showBulkJobs(c, nil, &refusal{}) }

func (s *site) showBulkJobs(c echo.Context, typed map[string]string, refused *refusal) error {
	app, filter := c.QueryParam("app"), queue.Filter{}
	filter.After, _ = queue.ParseID(c.QueryParam("after")) // what is not an id gives the first page
	filter.App = ownerWanted(app)
	jobs, jobsErr := s.Bulk.List(c.Request().Context(), callerOf(c), filter, pageSize+1)
	menu, menuErr := s.appMenu(c, app)
	if err := errors.Join(jobsErr, menuErr); err != nil {
		return err
	}
	view := bulkJobsView{Apps: menu, SendAs: s.sendAs(c, typed["app"]), Templates: s.Composer.TemplatesFor(callerOf(c).App()).Names(), Typed: typed, Refused: refused.Message}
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

type bulkJobView struct {
	bulkProgress
	Paused   bool
	Problems []bulk.Rejection
}

func (s *site) bulkJob(c echo.Context, job bulk.Job) error {
	ctx := c.Request().Context()
	problems, problemsErr := s.Bulk.Rejections(ctx, job.ID, pageSize)
	health, healthErr := s.Queue.Health(ctx)
	if err := errors.Join(problemsErr, healthErr); err != nil {
		return err
	}
	view := bulkJobView{bulkProgress{job}, health.Paused, problems}
	return show(s, c, page{File: "bulk-job", Title: job.Name, Section: "bulk", Live: view.Active()}, view)
}

func (s *site) cancelBulk(c echo.Context, job bulk.Job) error {
	if err := s.Bulk.Cancel(c.Request().Context(), job); err != nil {
		return err
	}
	s.audit(c, apps.CanceledBulk, apps.Of(job.ID.String(), job.Owner))
	return done(c, bulkPath(job.ID), "Nothing more goes out, apart from what a sender holds at this moment.")
}

func (s *site) exportRejections(c echo.Context, job bulk.Job) error {
	s.audit(c, apps.Exported, "rejected rows of "+job.ID.String())
	return bulkfiles.ServeRejections(c.Request().Context(), c.Response(), s.Bulk, job.ID)
}
