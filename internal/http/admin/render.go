package admin

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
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
	// PostedFrom is set in the answer to a POST. The script puts it in the history in place of the POST, to which a browser cannot go back.
	PostedFrom string
}

// show answers with a page, whose "main" template gets view.
func show[View any](s *site, c echo.Context, p page, view View) error {
	f := frame[View]{page: p, View: view, Nav: s.navigation(gate.Caller(c), p.Section), SignedIn: gate.Caller(c).May(apps.SignIn), Dev: s.Dev}
	if f.SignedIn {
		for _, lane := range s.laneCounts(c) {
			f.Failed += lane.Count
		}
	}
	f.Notice = takeNotice(c)
	if c.Request().Method == http.MethodPost {
		f.PostedFrom = ownPage(c.Request().Referer())
	}
	var html bytes.Buffer
	if err := s.pages[p.File].Execute(&html, f); err != nil {
		return err
	}
	return c.HTMLBlob(cmp.Or(p.Status, http.StatusOK), html.Bytes())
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

// A viewer tells a page which controls to offer. It is the routes that enforce the rights.
type viewer struct{ MayOperate, MaySend, MayCompose, MayDelete, MayExport bool }

func viewerOf(c echo.Context) viewer {
	may := gate.Caller(c).May
	return viewer{may(apps.Operate), may(apps.Send), may(apps.Compose), may(apps.Delete), may(apps.Export)}
}
