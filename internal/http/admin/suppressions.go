package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/bulkfiles"
	"mailq/internal/idn"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

const suppressionsPath = "/admin/suppressions"

func (s *site) suppressionRoutes(needs func(apps.Right) routes) {
	needs(apps.LookUp).GET("/suppressions", fresh(s.suppressions))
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
	attempt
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

func (s *site) suppressions(c echo.Context, tried attempt) error {
	return s.showSuppressions(c, suppressionsView{attempt: tried})
}

func (s *site) showSuppressions(c echo.Context, view suppressionsView) (err error) {
	const mostCounted = 100_000
	ctx, caller := c.Request().Context(), callerOf(c)
	view.Search, view.Origins, view.For = readSuppressionSearch(c), queue.Origins(), s.sendAs(c, view.Typed.Get("app"))
	view.MayAdd, view.MayExport, view.SeesAll = caller.May(suppress.MayAdd), caller.May(suppress.MayExport), caller.May(apps.Oversee)
	if view.Apps = s.sendAs(c, view.Search.App); view.Apps.Apps != nil {
		view.Apps.Apps = append(view.Apps.Apps, adminApp)
	}
	f := view.Search.filter()
	if f.After, _ = queue.ParseID(c.QueryParam("after")); f.After == 0 {
		f.Before, _ = queue.ParseID(c.QueryParam("before"))
	}
	entries, more, err := s.Suppressions.Find(ctx, caller, f, pageSize)
	if err == nil && (f.Before != 0 && !more || f.After != 0 && len(entries) == 0) { // as in list
		f.After, f.Before = 0, 0
		entries, more, err = s.Suppressions.Find(ctx, caller, f, pageSize)
	}
	if view.Count = len(entries); err == nil && (more || f.After != 0) { // a search for a rare text reads the whole list
		view.Count, err = s.Suppressions.Count(ctx, caller, view.Search.filter(), mostCounted+1)
	}
	if err != nil {
		return err
	}
	view.Count, view.MoreThan = min(view.Count, mostCounted), view.Count > mostCounted
	for _, entry := range entries {
		view.Entries = append(view.Entries, suppression{entry})
	}
	if f.After != 0 || f.Before != 0 {
		view.Newer = view.Search.At(suppressionsPath, "before", entries[0].ID.String())
	}
	if more {
		view.Older = view.Search.At(suppressionsPath, "after", entries[len(entries)-1].ID.String())
	}
	return show(s, c, page{File: "suppressions", Title: "Suppressions", Section: "suppressions", Status: view.Refused.Status}, view)
}

// stopping reads whose mail a form is about, and its answer to "all mail, or one topic".
func (s *site) stopping(c echo.Context, form url.Values) (caller apps.Caller, topic string, err error) {
	switch topic = strings.TrimSpace(form.Get("topic")); {
	case form.Get("stops") == "all" && topic != "":
		return caller, "", input.Invalidf("you chose all mail, but also named a topic")
	case form.Get("stops") != "all" && topic == "":
		return caller, "", input.Invalidf("choose all mail, or name the topic to stop")
	}
	caller, err = s.Apps.ActFor(c.Request().Context(), callerOf(c), form.Get("app"))
	return caller, topic, err
}

func (s *site) addSuppression(c echo.Context, form url.Values) (ending, error) {
	caller, topic, err := s.stopping(c, form)
	if err != nil {
		return ending{}, err
	}
	address, err := mail.ParseAddress(form.Get("email"))
	if err != nil {
		return ending{}, input.Invalidf("%v", err)
	}
	_, added, err := s.Suppressions.Add(c.Request().Context(), caller, topic, address)
	end := ending{link(suppressionsPath, "q", address.Spec), goodNews("Added. Mail that is waiting obeys it too.")}
	if added == 0 {
		end.notice = warning("It was on the list already.")
	}
	return end, err
}

func (s *site) importSuppressions(c echo.Context) error {
	view := suppressionsView{attempt: attempt{Typed: url.Values{}}}
	result, err := s.readImport(c, view.Typed)
	switch {
	case errors.As(err, new(*input.Error)):
		view.Refused = *describe(err)
	case err != nil:
		return err
	case result.Rejected == 0:
		return done(c, suppressionsPath, fmt.Sprintf("Imported: %s added, %s on the list already.",
			humanize.Comma(int64(result.Added)), humanize.Comma(int64(result.Rows-result.Added))))
	default:
		view.Imported = &result
	}
	return s.showSuppressions(c, view)
}

func (s *site) readImport(c echo.Context, typed url.Values) (result suppress.Imported, err error) {
	fields := []string{"app", "stops", "topic", "charset"}
	form, err := bulkfiles.ReadForm(c.Response().Writer, c.Request(), fields...)
	if err != nil {
		return result, err
	}
	defer form.Close()
	for _, name := range fields {
		typed.Set(name, form.Value(name))
	}
	var topic string
	if form.Caller, topic, err = s.stopping(c, typed); err != nil {
		return result, err
	}
	return s.Suppressions.Import(c.Request().Context(), form.Upload, topic)
}

func (s *site) exportSuppressions(c echo.Context) error {
	return bulkfiles.ServeSuppressions(c.Request().Context(), c.Response(), s.Suppressions, callerOf(c), readSuppressionSearch(c).filter())
}

var errLifted = &refusal{http.StatusNotFound, "There is no such suppression. It may have been lifted already."}

func (s *site) askToLift(c echo.Context) error {
	id, err := queue.ParseID(c.QueryParam("id"))
	if err != nil {
		return errLifted
	}
	found, _, err := s.Suppressions.Find(c.Request().Context(), callerOf(c), suppress.Filter{ID: id}, 1)
	if err != nil {
		return err
	} else if len(found) == 0 {
		return errLifted
	}
	entry := suppression{found[0]}
	q := question{
		Title: "Lift this suppression?", Yes: "Lift it", No: "Keep it", Back: ownPage(cmp.Or(c.QueryParam("back"), suppressionsPath)),
		Facts: [][2]string{{"Address", entry.Who()}, {"Why", entry.Why()}, {"Stops", entry.Stops()}, {"For", entry.Whose()}},
		Note:  "Mail that it has stopped is not sent now. Later mail is.",
	}
	if entry.Origin == queue.OriginComplaint || entry.Origin == queue.OriginUnsubscribe {
		q.Danger, q.Note = true, "The recipient chose this, so lift it only if they have asked. "+q.Note
	}
	return s.ask(c, "suppressions", q, s.Queue.Now())
}

func (s *site) lift(c echo.Context, form url.Values) (ending, error) {
	id, err := queue.ParseID(form.Get("id"))
	if err != nil {
		return ending{}, errLifted
	}
	lifted, err := s.Suppressions.Lift(callerOf(c), suppress.Filter{ID: id})
	end := ending{cmp.Or(form.Get("back"), suppressionsPath), goodNews("Lifted.")}
	if len(lifted) == 0 {
		end.notice = warning(errLifted.Message)
	}
	return end, err
}
