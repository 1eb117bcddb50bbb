package admin

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/bulk"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

// uploadList makes a draft of a file. Nothing is sent until its last step is confirmed.
func (s *site) uploadList(c echo.Context) error {
	id, app, err := s.newDraft(c)
	if isFault(err) {
		return s.showBulkJobs(c, app, &refusal{describe(err).Status, plainly(err)})
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, stepPath(id, listStep))
}

// newDraft also returns the app that the form names, as far as that was read.
func (s *site) newDraft(c echo.Context) (id queue.ID, app string, err error) {
	form, err := backend.ReadForm(c, "app")
	if err != nil {
		return 0, "", err
	}
	defer form.Close()
	app, form.Email = form.Value("app"), typed{}.email()
	if form.Caller, err = s.Apps.ActFor(c.Request().Context(), gate.Caller(c), app); err != nil {
		return 0, app, err
	}
	id, err = s.Bulk.NewDraft(c.Request().Context(), form.Upload)
	return id, app, err
}

// withDraft leads to the job's own page once it has been started.
func (s *site) withDraft(handle func(echo.Context, bulk.Draft) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		caller, id, err := s.bulkCaller(c)
		if err != nil {
			return err
		}
		for {
			d, err := s.Bulk.Draft(ctx, caller, id)
			if errors.Is(err, queue.ErrNotFound) {
				if _, err := s.Bulk.Get(ctx, caller, id); err == nil {
					return redirect{bulkPath(id), warning("This list has been sent already.")}.follow(c)
				}
			}
			if err != nil {
				return err
			}
			if err = handle(c, d); !errors.Is(err, bulk.ErrChanged) {
				return err
			}
			if caller, _, err = s.bulkCaller(c); err != nil { // the change may have been of its app
				return err
			}
		}
	}
}
