package admin

import (
	"cmp"
	"io"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/backend"
	"mailq/internal/sheet"
)

type reviewView struct {
	draftView
	bulk.Review
	TestTo string
}

// Going counts the mail that is expected to leave.
func (v reviewView) Going() int { return v.Accepted - v.Suppressed }

// Instead is the text that was typed for a variable's empty cells.
func (v reviewView) Instead(variable string) string { return v.Typed[textField+variable] }

func (s *site) review(c echo.Context, d bulk.Draft, row int) (bulk.Review, error) {
	if err := cmp.Or(typed(d.Typed).checkMessage(), typed(d.Typed).checkTime(s.Queue.Now())); err != nil {
		return bulk.Review{}, err
	}
	return s.Bulk.Review(c.Request().Context(), d, row)
}

// numberIn gives zero for what is not a number.
func numberIn(text string) int {
	n, _ := strconv.ParseInt(text, 10, 32)
	return int(n)
}

func (s *site) showReview(c echo.Context, d bulk.Draft) (err error) {
	view := reviewView{draftView: draftView{Draft: d, Step: reviewStep, Path: bulkPath(d.ID)}, TestTo: c.QueryParam("to")}
	if view.Review, err = s.review(c, d, sheet.RowNumber(numberIn(c.QueryParam("sheet")), numberIn(c.QueryParam("row")))); isFault(err) {
		view.Problem = plainly(err)
	} else if err != nil {
		return err
	}
	return show(s, c, page{File: "bulk-review", Title: "Review · " + d.Name, Section: "bulk"}, view)
}

func (s *site) serveBulkRow(c echo.Context, d bulk.Draft) error {
	content, err := s.Bulk.RenderRow(c.Request().Context(), d, numberIn(c.Param("row")))
	if err != nil {
		return err
	}
	return serveHTML(c, mailContent{Content: content})
}

func (s *site) exportLeftOut(c echo.Context, d bulk.Draft) error {
	s.Audit(c, apps.Exported, "left-out rows of "+d.ID.String())
	return backend.ServeCSV(c, "left-out.csv", func(w io.Writer) error { return s.Bulk.WriteLeftOutOfDraft(c.Request().Context(), d, w) })
}

func (s *site) sendBulkTest(c echo.Context, d bulk.Draft) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	end := redirect{link(stepPath(d.ID, reviewStep), "row", form.Get("row"), "to", form.Get("to")), goodNews("The test is on its way to " + form.Get("to") + ".")}
	if _, err = s.Bulk.SendTest(c.Request().Context(), d, numberIn(form.Get("row")), form.Get("to")); isFault(err) {
		end.notice = warning("The test was not sent. " + plainly(err))
	} else if err != nil {
		return err
	}
	return end.follow(c)
}

// startBulk sends only what its form was shown.
func (s *site) startBulk(c echo.Context, d bulk.Draft) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	r, err := s.review(c, d, 0)
	switch {
	case isFault(err), err == nil && r.Digest != form.Get("seen"):
		return redirect{stepPath(d.ID, reviewStep), warning("Nothing was sent, since something has changed. Please check it again.")}.follow(c)
	case err != nil:
		return err
	case r.Earlier != nil && !isConfirmed(form, 0):
		return toQuestion(c, form).follow(c)
	}
	if err := s.Bulk.StartDraft(c.Request().Context(), d, r); err != nil {
		return err
	}
	s.Audit(c, apps.StartedBulk, apps.Of(d.ID.String(), d.Caller.App()))
	return c.Redirect(http.StatusSeeOther, bulkPath(d.ID))
}

func (s *site) askToSendAgain(c echo.Context, d bulk.Draft) error {
	r, err := s.review(c, d, 0)
	if isFault(err) || err == nil && r.Earlier == nil {
		return c.Redirect(http.StatusSeeOther, stepPath(d.ID, reviewStep))
	} else if err != nil {
		return err
	}
	counts, now := r.Earlier.Counts(), s.Queue.Now()
	q := question{
		Title: "Send this message to this list again?", Yes: "Send " + counted(r.Accepted-r.Suppressed, "email") + " again", No: "Go back",
		Note: "Everyone who got it then will get it a second time.", Back: stepPath(d.ID, reviewStep), Danger: true,
	}
	q.addFact("It was started", relative(r.Earlier.CreatedAt, now)+", from "+r.Earlier.Name)
	q.addFact("So far", number(counts.Sent)+" sent, "+number(counts.Waiting)+" waiting")
	return s.ask(c, "bulk", q, now)
}

func (s *site) discardBulk(c echo.Context, d bulk.Draft) error {
	if err := s.Bulk.Discard(c.Request().Context(), d.ID); err != nil {
		return err
	}
	if _, err := s.Bulk.Get(c.Request().Context(), d.Caller, d.ID); err == nil {
		return bulk.ErrChanged // it has just been started
	}
	return done(c, "/admin/bulk", "The file is deleted, and nothing was sent.")
}
