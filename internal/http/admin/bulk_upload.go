package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/bulkfiles"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

// stageBulk stores an upload, and leads to its preview. Nothing is sent until that is confirmed.
func (s *site) stageBulk(c echo.Context) error {
	typed := map[string]string{}
	id, err := s.stage(c, typed)
	if errors.As(err, new(*input.Error)) || errors.As(err, new(*refusal)) {
		return s.showBulkJobs(c, typed, describe(err))
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, bulkPath(id)+"/preview")
}

func (s *site) stage(c echo.Context, typed map[string]string) (queue.ID, error) {
	fields := []string{"app", "template", "from", "subject", "topic", "variables", "charset", "sheet", "to_column"}
	form, err := bulkfiles.ReadForm(c.Response().Writer, c.Request(), fields...)
	if err != nil {
		return 0, err
	}
	defer form.Close()
	for _, name := range fields {
		typed[name] = form.Value(name)
	}
	if form.Caller, err = s.Apps.ActFor(c.Request().Context(), callerOf(c), typed["app"]); err != nil {
		return 0, err
	}
	variables, err := trial{JSON: cmp.Or(typed["variables"], "{}")}.variables()
	if err != nil {
		return 0, err
	}
	form.Email, err = json.Marshal(mail.Email{
		From: typed["from"], Subject: typed["subject"], Topic: typed["topic"],
		Template: &mail.TemplateRef{ID: typed["template"], Variables: variables},
	})
	if err != nil {
		return 0, err
	}
	return s.Bulk.Stage(c.Request().Context(), form.Upload)
}

type bulkPreviewView struct {
	bulk.Preview
	Path string
}

func (s *site) previewBulk(c echo.Context, caller apps.Caller, id queue.ID) error {
	ctx := c.Request().Context()
	if _, err := s.Bulk.Get(ctx, caller, id); err == nil {
		return c.Redirect(http.StatusSeeOther, bulkPath(id)) // it has been started
	}
	preview, err := s.Bulk.PreviewStaged(ctx, caller, id)
	if err != nil {
		return err
	}
	return show(s, c, page{File: "bulk-preview", Title: "Preview", Section: "bulk"}, bulkPreviewView{preview, bulkPath(id)})
}

func (s *site) serveBulkRow(c echo.Context, caller apps.Caller, id queue.ID) error {
	row, _ := strconv.Atoi(c.Param("row")) // what is not a number gives the first
	content, err := s.Bulk.RenderStaged(c.Request().Context(), caller, id, row)
	if err != nil {
		return err
	}
	return serveHTML(c, letter{Content: content})
}

func (s *site) startBulk(c echo.Context, caller apps.Caller, id queue.ID) error {
	if _, err := s.Bulk.Start(id, nil); err != nil {
		return err
	}
	s.audit(c, apps.StartedBulk, apps.Of(id.String(), caller.App()))
	return c.Redirect(http.StatusSeeOther, bulkPath(id))
}

func (s *site) discardBulk(c echo.Context, caller apps.Caller, id queue.ID) error {
	if err := s.Bulk.Discard(c.Request().Context(), id); err != nil {
		return err
	}
	if _, err := s.Bulk.Get(c.Request().Context(), caller, id); err == nil {
		return &refusal{http.StatusConflict, "This job has been started already. Cancel it on its own page."}
	}
	return done(c, "/admin/bulk", "The file is deleted, and nothing was sent.")
}
