package admin

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/queue"
)

//go:embed pages assets
var files embed.FS

// pages holds each file of pages/ by its bare name, together with the layout and the shared parts.
type pages map[string]*template.Template

func parsePages(functions template.FuncMap) pages {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "pages/layout.html", "pages/parts.html"))
	names, _ := fs.Glob(files, "pages/*.html")
	all := pages{}
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
}

// A page is what the layout needs to know.
type page struct {
	File    string // in pages/, without .html
	Title   string
	Section string // the entry of the nav that it belongs to
	Status  int    // 200 if zero
	Live    bool   // its elements marked data-live keep themselves current
}

type frame[View any] struct {
	page
	View          View
	Nav           navigation
	SignedIn, Dev bool
	Failed        int
	Notice        notice
	// PostedFrom is set in the answer to a POST. It takes that one's place in the history, since a browser cannot go back to a POST.
	PostedFrom string
}

// show answers with a page, whose "main" template gets view.
func show[View any](s *site, c echo.Context, p page, view View) error {
	f := frame[View]{page: p, View: view, Nav: s.navigation(callerOf(c), p.Section), SignedIn: callerOf(c).May(apps.SignIn), Dev: s.Dev}
	if f.SignedIn {
		for _, lane := range s.laneCounts(c) {
			f.Failed += lane.Count
		}
	}
	if f.Notice = takeNotice(c); c.Request().Method == http.MethodPost {
		f.PostedFrom = ownPage(c.Request().Referer())
	}
	var html bytes.Buffer
	if err := s.pages[p.File].Execute(&html, f); err != nil {
		return err
	}
	return c.HTMLBlob(cmp.Or(p.Status, http.StatusOK), html.Bytes())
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
	ctx, caller := c.Request().Context(), callerOf(c)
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

// link builds a URL from a path and name, value, …. It leaves out empty values.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
