package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A search picks dead letters. It travels in links and in hidden fields.
type search struct {
	Lane     queue.Lane
	Reason   queue.Reason
	Cause, Q string
}

func readSearch(values url.Values) search {
	return search{
		Lane: cmp.Or(queue.Lane(values.Get("lane")), queue.Mail), Reason: queue.Reason(values.Get("reason")),
		Cause: values.Get("cause"), Q: strings.TrimSpace(values.Get("q")),
	}
}

func (s search) filter() queue.Filter {
	return outbox.Search(queue.Filter{Lane: s.Lane, Status: queue.Failed, Reason: s.Reason, Cause: s.Cause}, s.Q)
}

// At is the URL of path with this search.
func (s search) At(path string) string {
	if s.Lane == queue.Mail {
		s.Lane = ""
	}
	return link(path, "lane", string(s.Lane), "reason", string(s.Reason), "cause", s.Cause, "q", s.Q)
}

// Narrowed reports whether the search leaves out any of its lane.
func (s search) Narrowed() bool { return s != s.Whole() }

// Whole is the search for all of the lane.
func (s search) Whole() search { return search{Lane: s.Lane} }

// among returns the problems that the search looks in.
func (s search) among(problems []queue.Problem) []queue.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p queue.Problem) bool {
		return s.Reason != "" && s.Reason != p.Reason || s.Cause != "" && s.Cause != p.Cause
	})
}

// count is how many dead letters match. It is 0 with a search text, which the problems know nothing of.
func (s search) count(problems []queue.Problem) (n int) {
	if s.Q != "" {
		return 0
	}
	for _, p := range s.among(problems) {
		n += p.Count
	}
	return n
}

type failedView struct {
	listing
	Search  search
	Here    string
	Lanes   []laneCount
	Reasons []queue.Reason
	Groups  []group
	// More are the smaller groups, which start folded away.
	More     []group
	MoreOpen bool
	Total    int
	Matching int // 0 if unknown
}

type group struct {
	queue.Problem
	Search search
	Of     int
	Chosen bool
}

const groupsInView, groupsAtMost = 5, 100

func (s *site) failedSends(c echo.Context) error {
	view := failedView{Search: readSearch(c.QueryParams()), Here: c.Request().URL.RequestURI(), Lanes: s.laneCounts(c)}
	// The count in the nav is of all lanes, so a plain visit shows the first that has anything.
	if i := slices.IndexFunc(view.Lanes, func(l laneCount) bool { return l.Count > 0 }); i > 0 && len(c.QueryParams()) == 0 {
		view.Search.Lane = view.Lanes[i].Lane
	}
	problems, err := s.Queue.Problems(c.Request().Context(), view.Search.Lane, time.Time{}, time.Time{})
	if err != nil {
		return err
	}
	// A cause has an index and a reason has none, so what the problems tell saves reading every dead letter.
	if searched, filter := view.Search.among(problems), view.Search.filter(); len(searched) > 0 {
		if len(searched) == 1 {
			filter.Reason, filter.Cause = searched[0].Reason, searched[0].Cause
		}
		if view.listing, err = s.list(c, filter); err != nil {
			return err
		}
	}
	view.sumUp(problems)
	return show(s, c, page{File: "failed", Title: "Failed sends", Section: "failed"}, view)
}

func (v *failedView) sumUp(problems []queue.Problem) {
	v.Total, v.Matching = v.Search.Whole().count(problems), v.Search.count(problems)
	if v.Newer == "" && v.Older == "" {
		v.Matching = len(v.Records)
	}
	v.Reasons = slices.DeleteFunc(queue.Reasons(), func(reason queue.Reason) bool {
		return reason != v.Search.Reason && search{Reason: reason}.count(problems) == 0
	})
	for i, p := range problems[:min(len(problems), groupsAtMost)] {
		g := group{Problem: p, Search: search{Lane: v.Search.Lane, Reason: p.Reason, Cause: p.Cause}, Of: v.Total}
		if g.Chosen = p.Reason == v.Search.Reason && p.Cause == v.Search.Cause; i < groupsInView {
			v.Groups = append(v.Groups, g)
		} else {
			v.More, v.MoreOpen = append(v.More, g), v.MoreOpen || g.Chosen
		}
	}
}
