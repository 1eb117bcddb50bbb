package admin

import (
	"math"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

type failedView struct {
	listing
	viewer
	Search  query
	Here    string
	Lanes   []laneCount
	Apps    appMenu
	Reasons []queue.Reason
	// Groups are the causes among all that the search finds, whichever of them is chosen.
	Groups []group
	// More are the smaller groups, which start folded away.
	More     []group
	MoreOpen bool
	Total    int // in the lane
	Matching int
	// RetryAll is the search that the button "Retry all" posts. A retry skips bounces unless its search names them, so
	// this does when there is nothing else.
	RetryAll search
	// AsOf is the latest failure that the page knows of. Its actions leave alone what has failed since.
	AsOf time.Time
}

type group struct {
	queue.Problem
	Search search
	Of     int
	Chosen bool
}

const groupsInView, groupsAtMost = 5, 100

func (s *site) failedSends(c echo.Context) (err error) {
	view, wanted := failedView{viewer: viewerOf(c), Here: c.Request().URL.RequestURI(), Lanes: s.laneCounts(c)}, readSearch(c.QueryParams())
	// The count in the nav is of all lanes, so a plain visit shows the first that has anything.
	if i := slices.IndexFunc(view.Lanes, func(l laneCount) bool { return l.Count > 0 }); i > 0 && len(c.QueryParams()) == 0 {
		wanted.Lane = view.Lanes[i].Lane
	}
	if i := slices.IndexFunc(view.Lanes, func(l laneCount) bool { return l.Lane == wanted.Lane }); i >= 0 {
		view.Total = view.Lanes[i].Count
	}
	wanted.Status = ""
	if view.Search, err = s.lookUp(c, wanted); err != nil {
		return err
	}
	anyCause := view.Search.filter
	anyCause.Reason, anyCause.Cause = "", ""
	causes, err := s.Outbox.Causes(c.Request().Context(), gate.Caller(c), anyCause)
	if err != nil {
		return err
	}
	view.sumUp(causes)
	if err := s.listFailed(c, &view, causes); err != nil {
		return err
	}
	if view.Apps, err = s.appMenu(c, wanted.App); err != nil {
		return err
	}
	return show(s, c, page{File: "failed", Title: "Failed sends", Section: "failed"}, view)
}

// listFailed narrows and counts the list from the causes, which saves reading every dead letter.
func (s *site) listFailed(c echo.Context, view *failedView, causes []queue.Problem) (err error) {
	q := view.Search
	covered := slices.DeleteFunc(slices.Clone(causes), func(p queue.Problem) bool { return !q.covers(p.Reason, p.Cause) })
	if len(covered) == 0 {
		return nil
	}
	view.RetryAll = q.search
	if !slices.ContainsFunc(covered, func(p queue.Problem) bool { return p.Reason != queue.ReasonBounced }) {
		view.RetryAll.Reason = queue.ReasonBounced
	}
	q.filter.Status, q.filter.OutcomeBy, q.filter.ByFailure = queue.Failed, view.AsOf, true
	if len(covered) == 1 {
		q.filter.Reason, q.filter.Cause = covered[0].Reason, covered[0].Cause
	}
	switch view.listing, err = s.list(c, q); {
	case err != nil:
	case view.isWhole():
		view.Matching = len(view.Rows)
	case len(covered) == 1:
		view.Matching = covered[0].Count
	case !q.Narrowed():
		view.Matching = view.Total
	default:
		view.Matching, err = s.Outbox.Count(c.Request().Context(), gate.Caller(c), q.filter, math.MaxInt)
	}
	return err
}

// OthersFailed reports whether some of the causes are those of other recipients than the search names.
func (v failedView) OthersFailed() bool {
	return slices.ContainsFunc(v.Rows, func(r row) bool {
		all, named := fatesOf(r.Record), v.Search.names(r.Record)
		return slices.ContainsFunc(all, named) && slices.ContainsFunc(all, func(f fate) bool { return f.IsFailure() && !named(f) })
	})
}

func (v *failedView) sumUp(causes []queue.Problem) {
	v.Reasons = slices.DeleteFunc(queue.Reasons(), func(reason queue.Reason) bool {
		return reason != v.Search.Reason && !slices.ContainsFunc(causes, func(p queue.Problem) bool { return p.Reason == reason })
	})
	for i, p := range causes {
		if p.Latest.After(v.AsOf) {
			v.AsOf = p.Latest
		}
		g := group{Problem: p, Search: v.Search.WithCause(p.Reason, p.Cause), Of: causes[0].Count}
		g.Chosen = p.Reason == v.Search.Reason && p.Cause == v.Search.Cause
		if i < groupsInView {
			v.Groups = append(v.Groups, g)
		} else if i < groupsAtMost {
			v.More, v.MoreOpen = append(v.More, g), v.MoreOpen || g.Chosen
		}
	}
}
