package admin

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A selection is the dead letters that a form names: one row's button, all that match a search, or the ticked ones.
// It leaves out what has failed, or failed again, since the form was shown.
type selection struct {
	query
	queue.DeadCount
	form url.Values
}

func (s *site) readSelection(c echo.Context, form url.Values) (chosen selection, err error) {
	if form.Has("all") && !form.Has("only") {
		chosen.query, err = s.queryOf(c, readSearch(form))
	} else {
		chosen.search = readSearch(form)
		if chosen.Typed, err = outbox.ParseSearch(chosen.Q); err == nil {
			chosen.filter.IDs, err = chosenIDs(form)
		}
	}
	if err != nil {
		return chosen, err
	}
	chosen.form, chosen.filter.Status, chosen.filter.OutcomeBy = form, queue.Failed, readTimestamp(form.Get(asOfField))
	chosen.DeadCount, err = s.Outbox.CountDead(c.Request().Context(), gate.Caller(c), chosen.filter)
	chosen.filter.OutcomeBy = chosen.Latest
	return chosen, err
}

func chosenIDs(form url.Values) (ids []queue.ID, err error) {
	texts := form["id"]
	if form.Has("only") {
		texts = form["only"]
	}
	if len(texts) == 0 || len(texts) > pageSize {
		return nil, &refusal{http.StatusBadRequest, "Tick some of the messages on the page first."}
	}
	ids = make([]queue.ID, len(texts))
	for i, text := range texts {
		if ids[i], err = queue.ParseID(text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// origin is the page that the choice was made on.
func (c selection) origin() string { return ownPage(cmp.Or(c.form.Get("back"), c.At("/admin/failed"))) }

// afterwards is where to go when it is done. A search that was dealt with whole has nothing left to show.
func (c selection) afterwards() string {
	if c.form.Has("all") {
		return search{Lane: c.Lane, App: c.App, Bulk: c.Bulk}.At("/admin/failed")
	}
	return c.origin()
}

func (c selection) nothingLeft() redirect {
	return redirect{c.afterwards(), warning("Nothing was changed: what you chose has been retried or deleted already.")}
}

func (c selection) retriable() int { return c.All - c.Skipped }

func (c selection) whySkipped() string {
	switch {
	case c.filter.IDs != nil:
		return "whose body is gone, or whose bulk job is canceled."
	case c.Bounces > 0 && !c.filter.RetriesBounces():
		return "that bounced, whose body is gone, whose bulk job is canceled, or that the sender set to expire by now. Bounces are retried by their cause, or when ticked."
	}
	return "whose body is gone, whose bulk job is canceled, or that the sender set to expire by now: tick expired ones to send them anyway."
}

func (c selection) liftsSuppressions() bool { return c.Bounces > 0 && c.filter.RetriesBounces() }

// retriedFor are the recipients that a retry sends a message to.
func (c selection) retriedFor(r outbox.Record) fates {
	return fatesOf(r).those(func(f fate) bool { return f.Status == queue.Failed || f.IsFailure() && c.filter.RetriesBounces() })
}

// sampleOf returns the first of the chosen messages, as the list has them.
func (s *site) sampleOf(c echo.Context, chosen selection) ([]outbox.Record, error) {
	chosen.filter.ByFailure = true
	sample, _, err := s.Outbox.List(c.Request().Context(), gate.Caller(c), chosen.filter, sampleSize)
	return sample, err
}

// retryNeedsQuestion is false for a single message, unless that would also go to a recipient whom its row does not show.
func (s *site) retryNeedsQuestion(c echo.Context, chosen selection) (bool, error) {
	switch {
	case chosen.retriable() == 0 || isConfirmed(chosen.form, chosen.retriable()):
		return false, nil
	case chosen.All > 1:
		return true, nil
	}
	sample, err := s.sampleOf(c, chosen)
	return slices.ContainsFunc(sample, func(r outbox.Record) bool {
		shown := chosen.row(r).Shown
		return slices.ContainsFunc(chosen.retriedFor(r), func(f fate) bool { return !slices.Contains(shown, f) })
	}), err
}

// auditSelection also records the part of an action that was done before an error.
func (s *site) auditSelection(c echo.Context, action apps.Action, chosen selection, count int) {
	what := apps.Messages(count)
	if len(chosen.filter.IDs) == 1 {
		what = chosen.filter.IDs[0].String()
	}
	if count > 0 {
		s.Audit(c, action, apps.Of(what, cmp.Or(gate.Caller(c).App(), ownerOf(chosen.App))))
	}
}

func (s *site) retryFailed(c echo.Context, form url.Values) (redirect, error) {
	chosen, err := s.readSelection(c, form)
	switch {
	case err != nil:
		return redirect{}, err
	case chosen.All == 0:
		return chosen.nothingLeft(), nil
	}
	if asks, err := s.retryNeedsQuestion(c, chosen); asks || err != nil {
		return toQuestion(c, form), err
	}
	retried, skipped, err := s.Outbox.RetryDead(c.Request().Context(), gate.Caller(c), chosen.filter)
	s.auditSelection(c, apps.RetriedDeadLetters, chosen, retried)
	said := "Queued " + counted(retried, "message") + " again."
	if retried > 0 && chosen.liftsSuppressions() {
		said += " Any suppression that a retried bounce had caused is lifted."
	}
	switch {
	case skipped > 0:
		return redirect{chosen.origin(), warning(said + " Left " + number(skipped) + " " + chosen.whySkipped())}, err
	case retried == 0:
		return chosen.nothingLeft(), err
	default:
		return redirect{chosen.afterwards(), goodNews(said)}, err
	}
}

func (s *site) deleteFailed(c echo.Context, form url.Values) (redirect, error) {
	chosen, err := s.readSelection(c, form)
	switch {
	case err != nil:
		return redirect{}, err
	case chosen.All == 0:
		return chosen.nothingLeft(), nil
	case !isConfirmed(form, chosen.All):
		return toQuestion(c, form), nil
	}
	deleted, err := s.Outbox.DeleteDead(c.Request().Context(), gate.Caller(c), chosen.filter)
	s.auditSelection(c, apps.DeletedDeadLetters, chosen, deleted)
	end := redirect{chosen.afterwards(), goodNews("Deleted " + counted(deleted, "message") + ".")}
	switch {
	case deleted == 0:
		end = chosen.nothingLeft()
	case len(chosen.filter.IDs) == 1 && end.target == messagePath(chosen.filter.IDs[0]):
		end.target = chosen.At("/admin/failed")
	}
	return end, err
}

func (s *site) askToRetry(c echo.Context) error {
	return s.askAboutFailed(c, selection.retriedFor, func(chosen selection) question {
		n := chosen.retriable()
		q := question{
			Title: "Retry " + counted(n, "failed message") + "?", Count: n, Yes: "Retry " + number(n), No: "Cancel",
			Note: "Each goes again to all its recipients that failed, and to no others.",
		}
		if chosen.liftsSuppressions() {
			q.Note += " It lifts the suppressions of addresses that bounced. Mail that bounces again counts against you with your provider."
		}
		if chosen.Skipped > 0 {
			q.Note += " This leaves " + number(chosen.Skipped) + " more " + chosen.whySkipped()
		}
		return q
	})
}

func (s *site) askToDelete(c echo.Context) error {
	failed := func(_ selection, r outbox.Record) fates { return fatesOf(r).those(fate.IsFailure) }
	return s.askAboutFailed(c, failed, func(chosen selection) question {
		return question{
			Title: "Delete " + counted(chosen.All, "failed message") + "?", Count: chosen.All, Yes: "Delete for good", No: "Keep", Danger: true,
			Note: "Content and history are deleted for good. This cannot be undone.",
		}
	})
}

func (s *site) askAboutFailed(c echo.Context, warnings func(selection, outbox.Record) fates, word func(selection) question) error {
	chosen, err := s.readSelection(c, c.QueryParams())
	if err != nil {
		return err
	}
	if chosen.All == 0 {
		return redirect{target: chosen.afterwards()}.follow(c) // the browser's Back button has led to a question that is settled
	}
	q := word(chosen)
	q.Back = chosen.origin()
	if chosen.form.Has("all") {
		q.addFact("Search", chosen.Q)
		q.addFact("Cause", cmp.Or(chosen.Cause, explain(chosen.Reason).Name))
		q.addFact("Bulk job", chosen.Bulk)
		if chosen.App != "" {
			q.addFact("App", appName(chosen.App))
		}
	}
	if q.Count == chosen.All { // or the sample might name one that is left
		sample, err := s.sampleOf(c, chosen)
		if err != nil {
			return err
		}
		for _, record := range sample {
			to := warnings(chosen, record)
			q.Sample = append(q.Sample, headline(addresses(to), record.Summary.Subject))
			if q.Count == 1 && len(to) > 1 {
				q.addFact("To", allAddresses(to))
			}
		}
	}
	return s.ask(c, "failed", q, chosen.Latest)
}
