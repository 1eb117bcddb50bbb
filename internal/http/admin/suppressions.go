package admin

import (
	"cmp"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/idn"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

const suppressionsPath = "/admin/suppressions"

func (s *site) suppressionRoutes(needs func(apps.Right) routes) {
	needs(apps.LookUp).GET("/suppressions", withEmptyForm(s.suppressions))
	needs(suppress.MayAdd).POST("/suppressions", s.actOrShow(s.addSuppression, s.suppressions))
	needs(suppress.MayAdd).POST("/suppressions/import", s.importSuppressions)
	needs(suppress.MayExport).GET("/suppressions/export.csv", s.exportSuppressions)
	needs(suppress.MayLift).GET("/suppressions/lift", s.askToLift)
	needs(suppress.MayLift).POST("/suppressions/lift", s.act(s.lift))
}

// A suppression is an entry, explained.
type suppression struct{ suppress.Entry }

func (s suppression) Who() string { return cmp.Or(idn.Readable(s.Address), "An erased address") }

func (s suppression) Whose() string {
	if s.App == suppress.EveryApp {
		return "every app"
	}
	return appName(s.App)
}

func (s suppression) Why() string {
	return map[queue.Origin]string{
		queue.OriginBounce:      "Mail bounced, since the address does not exist.",
		queue.OriginComplaint:   "The recipient reported mail as spam.",
		queue.OriginUnsubscribe: "The recipient unsubscribed.",
		queue.OriginManual:      "Somebody added or imported it.",
	}[s.Origin]
}

func (s suppression) Stops() string {
	switch {
	case s.Origin == queue.OriginBounce:
		return "All mail, but for a trial: one of high priority a day, and one other in 30 days"
	case s.Origin == queue.OriginComplaint:
		return "Bulk mail, mail of low priority, and mail with a topic"
	case s.Topic != "":
		return "Mail of the topic “" + s.Topic + "”"
	}
	return "All mail, password resets too"
}

// A suppressionSearch travels whole in the list's links, so that an export has just what was shown.
type suppressionSearch struct {
	Q, App string
	Origin queue.Origin
}

func readSuppressionSearch(c echo.Context) suppressionSearch {
	return suppressionSearch{strings.TrimSpace(c.QueryParam("q")), c.QueryParam("app"), queue.Origin(c.QueryParam("origin"))}
}

func (s suppressionSearch) At(path string, more ...string) string {
	return link(path, append([]string{"q", s.Q, "app", s.App, "origin", string(s.Origin)}, more...)...)
}

func (s suppressionSearch) WithOrigin(origin queue.Origin) suppressionSearch {
	s.Origin = origin
	return s
}

func (s suppressionSearch) filter() suppress.Filter {
	f := suppress.Filter{App: ownerWanted(s.App), Origin: s.Origin}
	if address, err := mail.ParseAddress(s.Q); err == nil {
		f.Address = address.Spec
	} else if f.ID, err = queue.ParseID(s.Q); err != nil {
		f.Text = s.Q
	}
	return f
}

type suppressionsView struct {
	formState
	Search            suppressionSearch
	Origins           []queue.Origin
	Entries           []suppression
	Count             int
	MoreThan          bool
	Newer, Older      string
	Apps, For         appMenu
	MayAdd, MayExport bool
	SeesAll           bool
	Imported          *suppress.Imported
}

func (s *site) suppressions(c echo.Context, tried formState) error {
	return s.showSuppressions(c, suppressionsView{formState: tried})
}

func (s *site) showSuppressions(c echo.Context, view suppressionsView) (err error) {
	const mostCounted = 100_000
	ctx, caller := c.Request().Context(), gate.Caller(c)
	view.Search, view.Origins, view.For = readSuppressionSearch(c), queue.Origins(), s.sendAs(c, view.Typed.Get("app"))
	view.MayAdd, view.MayExport, view.SeesAll = caller.May(suppress.MayAdd), caller.May(suppress.MayExport), caller.May(apps.Oversee)
	if view.Apps = s.sendAs(c, view.Search.App); view.Apps.Apps != nil {
		view.Apps.Apps = append(view.Apps.Apps, apps.AdminApp)
	}
	f := view.Search.filter()
	entries, newer, older, err := findPage(c, func(after, before queue.ID) ([]suppress.Entry, bool, error) {
		f.After, f.Before = after, before
		return s.Suppressions.Find(ctx, caller, f, pageSize)
	})
	view.Count = len(entries)
	if err == nil && (newer || older) { // counting reads the whole list again, so one page is not counted
		view.Count, err = s.Suppressions.Count(ctx, caller, view.Search.filter(), mostCounted+1)
	}
	if err != nil {
		return err
	}
	view.Count, view.MoreThan = min(view.Count, mostCounted), view.Count > mostCounted
	for _, entry := range entries {
		view.Entries = append(view.Entries, suppression{entry})
	}
	if newer {
		view.Newer = view.Search.At(suppressionsPath, "before", entries[0].ID.String())
	}
	if older {
		view.Older = view.Search.At(suppressionsPath, "after", entries[len(entries)-1].ID.String())
	}
	return show(s, c, page{File: "suppressions", Title: "Suppressions", Section: "suppressions", Status: view.Refused.Status}, view)
}

func (s *site) exportSuppressions(c echo.Context) error {
	return s.ServeSuppressions(c, readSuppressionSearch(c).filter())
}
