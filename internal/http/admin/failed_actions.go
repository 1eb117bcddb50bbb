package admin

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A choice is the dead letters that a form names: one row's button, all that match a search, or the ticked ones.
type choice struct {
	queue.Filter
	form url.Values
}

func readChoice(c echo.Context) (choice, error) {
	form, err := readForm(c)
	if err != nil {
		return choice{}, err
	}
	if form.Has("all") {
		return choice{readSearch(form).filter(), form}, nil
	}
	ids := form["id"]
	if form.Has("only") {
		ids = form["only"]
	}
	if len(ids) == 0 || len(ids) > pageSize {
		return choice{}, &refusal{http.StatusBadRequest, "Tick some of the messages on the page first."}
	}
	chosen := choice{queue.Filter{Status: queue.Failed}, form}
	for _, text := range ids {
		id, err := queue.ParseID(text)
		if err != nil {
			return choice{}, err
		}
		chosen.IDs = append(chosen.IDs, id)
	}
	return chosen, nil
}

// back is where to go afterwards. A search that was dealt with whole has nothing left to show.
func (c choice) back() string {
	if c.form.Has("all") || !c.form.Has("back") {
		return readSearch(c.form).Whole().At("/admin/failed")
	}
	return ownPage(c.form.Get("back"))
}

func (s *site) retryFailed(c echo.Context) error {
	chosen, err := readChoice(c)
	if err != nil {
		return err
	}
	retried, skipped, err := s.Queue.RetryDead(c.Request().Context(), chosen.Filter)
	if err != nil {
		return err
	}
	notice := "Queued " + counted(retried, "message") + " again."
	if skipped > 0 {
		notice += " Left " + number(skipped) + " whose body was erased, or that the sender set to expire by now: tick expired ones to send them anyway."
	}
	return done(c, chosen.back(), notice)
}

type deletionView struct {
	Count  int // 0 if unknown
	Sample []outbox.Record
	More   bool
	Search search
	Fields url.Values
	Back   string
}

// deleteFailed asks first, since nothing brings a message back.
func (s *site) deleteFailed(c echo.Context) error {
	chosen, err := readChoice(c)
	if err != nil {
		return err
	}
	newest, err := queue.ParseID(chosen.form.Get("confirmed_up_to"))
	if err != nil {
		return s.confirmDeletion(c, chosen)
	}
	chosen.After = newest + 1 // newer mail that failed while the question was open is not part of the answer
	deleted, err := s.Queue.DeleteDead(c.Request().Context(), chosen.Filter)
	if err != nil {
		return err
	}
	return done(c, chosen.back(), "Deleted "+counted(deleted, "message")+".")
}

func (s *site) confirmDeletion(c echo.Context, chosen choice) error {
	const sampleSize = 5
	ctx := c.Request().Context()
	records, more, err := s.Outbox.List(ctx, callerOf(c), chosen.Filter, pageSize)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return done(c, chosen.back(), "There was nothing left to delete.")
	}
	view := deletionView{
		Count: len(records), Sample: records[:min(len(records), sampleSize)], More: len(records) > sampleSize,
		Fields: chosen.form, Back: chosen.back(),
	}
	if chosen.form.Has("all") {
		view.Search = readSearch(chosen.form)
		view.Back = view.Search.At("/admin/failed")
	}
	if more {
		problems, err := s.Queue.Problems(ctx, chosen.Lane, time.Time{}, time.Time{})
		if err != nil {
			return err
		}
		view.Count = view.Search.count(problems)
	}
	view.Fields.Set("confirmed_up_to", records[0].ID.String())
	return show(s, c, page{File: "delete", Title: "Delete for good?", Section: "failed"}, view)
}
