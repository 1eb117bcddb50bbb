package admin

import (
	"math"
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

// A section is an entry of the navigation. It is shown to those who have its right.
type section struct {
	Key   string // as in page.Section
	Name  string
	Path  string
	Needs apps.Right
}

// The first row must fit on a phone, and is full. The sections of the second stand behind its last entry, "Setup".
var (
	dailySections = []section{
		{"overview", "Overview", "/admin", apps.Oversee},
		{"failed", "Failed", "/admin/failed", apps.Retry},
		{"mail", "All mail", "/admin/mail", apps.LookUp},
		{"inbox", "Inbox", "/admin/inbox", apps.ReadBodies},
		{"bulk", "Bulk", "/admin/bulk", apps.Compose},
	}
	setupSections = []section{
		{"apps", "Apps", "/admin/apps", apps.Operate},
		{"domains", "Domains", "/admin/domains", apps.Operate},
		{"webhooks", "Webhooks", "/admin/webhooks", apps.Configure},
		{"templates", "Templates", "/admin/templates", apps.Compose},
		{"suppressions", "Suppressions", "/admin/suppressions", apps.LookUp},
		{"audit", "Audit", "/admin/audit", apps.Operate},
	}
)

// A navigation is what one viewer sees of the sections.
type navigation struct {
	Daily, Setup []section
	InSetup      bool
}

func (s *site) navigation(viewer apps.Caller, current string) navigation {
	visible := func(all []section) []section {
		return slices.DeleteFunc(slices.Clone(all), func(entry section) bool {
			return !viewer.May(entry.Needs) || entry.Key == "inbox" && !s.Dev && current != "inbox" && !s.Apps.Current().IsTesting(viewer)
		})
	}
	return navigation{
		Daily: visible(dailySections), Setup: visible(setupSections),
		InSetup: slices.ContainsFunc(setupSections, func(entry section) bool { return entry.Key == current }),
	}
}

type laneCount struct {
	Lane  queue.Lane
	Count int
}

// laneCounts counts dead letters. It leaves errors to the page's own queries, so that an error page can be shown.
func (s *site) laneCounts(c echo.Context) (counts []laneCount) {
	for _, lane := range s.Queue.Lanes() {
		if count := (laneCount{lane, s.failedIn(c, lane)}); lane == queue.Mail {
			counts = append([]laneCount{count}, counts...)
		} else {
			counts = append(counts, count)
		}
	}
	return counts
}

func (s *site) failedIn(c echo.Context, lane queue.Lane) int {
	ctx, caller := c.Request().Context(), gate.Caller(c)
	switch {
	case caller.May(apps.Oversee):
		totals, _ := s.Queue.Totals(ctx, lane)
		return totals.Failed
	case lane == queue.Mail:
		totals, _ := s.Queue.AppTotals(ctx)
		return totals[caller.App()].Failed
	default:
		count, _ := s.Outbox.Count(ctx, caller, queue.Filter{Lane: lane, Status: queue.Failed}, math.MaxInt)
		return count
	}
}
