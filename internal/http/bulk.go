package http

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/backend"
	"mailq/internal/queue"
)

type bulkJob struct {
	Object     string      `json:"object"`
	ID         queue.ID    `json:"id"`
	File       string      `json:"file"`
	CreatedAt  time.Time   `json:"created_at"`
	Status     bulk.Status `json:"status"`
	Cause      *string     `json:"cause"`
	WaitingFor *string     `json:"waiting_for"`
	PausedBy   *string     `json:"paused_by"`
	Rows       int         `json:"rows"`
	Queued     int         `json:"queued"`
	bulk.Counts
	Bounced    int `json:"bounced"`    // of Failed
	Complained int `json:"complained"` // of Sent
}

func (s *server) submitBulk(c echo.Context) error {
	form, err := backend.ReadForm(c, "dry_run")
	if err != nil {
		return err
	}
	defer form.Close()
	if len(form.Email) == 0 {
		return missing(`email is required: JSON as for /emails, without "to"`)
	}
	if form.Has("dry_run") {
		dry, err := strconv.ParseBool(form.Value("dry_run"))
		if err != nil {
			return invalid("dry_run: %.40q is neither true nor false", form.Value("dry_run"))
		}
		if dry {
			return s.previewBulk(c, form.Upload)
		}
	}
	fingerprint, err := form.Fingerprint()
	if err != nil {
		return err
	}
	once, err := onceFor(c, fingerprint)
	if err != nil {
		return err
	}
	id, err := s.Bulk.Submit(c.Request().Context(), form.Upload, once)
	if err != nil {
		return err
	}
	s.Audit(c, apps.StartedBulk, apps.Of(id.String(), form.Caller.App()))
	return answer(c, http.StatusAccepted, accepted{id})
}

func (s *server) previewBulk(c echo.Context, upload bulk.Upload) error {
	if strings.HasPrefix(c.Request().Header.Get(echo.HeaderAccept), "text/csv") {
		return backend.ServeCSV(c, "left-out.csv", func(w io.Writer) error { return s.Bulk.WriteLeftOut(c.Request().Context(), upload, w) })
	}
	preview, err := s.Bulk.Preview(c.Request().Context(), upload)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, preview)
}

func (s *server) getBulk(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, bulkJob{
		Object: "bulk", ID: job.ID, File: job.Name, CreatedAt: job.CreatedAt.UTC(), Status: job.Status, Cause: orNull(job.Cause),
		WaitingFor: orNull(string(job.WaitingFor)), PausedBy: orNull(string(job.PausedBy)), Bounced: job.Mail.Bounced, Complained: job.Mail.Complained,
		Rows: job.Rows, Queued: job.Queued, Counts: job.Counts(),
	})
}

// changeBulk makes a handler that answers with the job as the change has left it.
func (s *server) changeBulk(action apps.Action, change func(context.Context, bulk.Job) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if _, err := s.ChangeBulk(c, action, change); err != nil {
			return err
		}
		return s.getBulk(c)
	}
}
