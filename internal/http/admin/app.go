package admin

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

type appView struct {
	formState
	appRow
	Settings url.Values // as they are, or as they were typed
	Keys     []apps.APIKey
	Given    []apps.Domain
	Days     []queue.Day // the last few, newest first
	Unused   bool
	From     string // a sender that it may use, unless MAILQ_FROM must do
	Origin   string
	AsOf     string
}

// appOf returns the app that a page or form names, and the viewer as they act for it.
func (s *site) appOf(c echo.Context) (apps.App, apps.Caller, error) {
	app, err := s.Apps.FindApp(c.Request().Context(), gate.Caller(c), c.FormValue("app"))
	return app, gate.Caller(c).For(app.Name), err
}

func (s *site) showApp(c echo.Context, tried formState) error {
	app, caller, err := s.appOf(c)
	if err != nil {
		return err
	}
	const daysShown = 7
	ctx, now := c.Request().Context(), s.Queue.Now()
	keys, keysErr := s.Apps.APIKeys(ctx, caller)
	totals, totalsErr := s.Queue.AppTotals(ctx)
	activity, activityErr := s.Queue.AppActivity(ctx, []string{app.Name}, chartHours)
	days, daysErr := s.Queue.Usage(ctx, app.Name, now.AddDate(0, 0, 1-daysShown), now)
	if err := errors.Join(keysErr, totalsErr, activityErr, daysErr); err != nil {
		return err
	}
	slices.Reverse(days)
	view := appView{
		formState: tried, appRow: appRow{app, totals[app.Name], lastDay(activity[app.Name])}, Settings: settingsForm(app), Keys: keys,
		Given: s.Apps.Current().Domains(caller), Days: days, Unused: totals[app.Name] == queue.AppTotals{}, From: someSender(app),
		Origin: backend.Origin(c), AsOf: timestamp(now),
	}
	if tried.Typed.Has("mode") {
		view.Settings = tried.Typed
	}
	return show(s, c, page{File: "app", Title: app.Name, Section: "apps", Status: tried.Refused.Status, Live: tried.Typed == nil}, view)
}

func someSender(app apps.App) string {
	if len(app.Domains) == 0 {
		return ""
	}
	return "hello@" + app.Domains[0]
}

func settingsForm(app apps.App) url.Values {
	form := url.Values{"rate": {app.Rate}, "mode": {string(app.Mode())}, "allow_to": {strings.Join(app.AllowTo, "\n")}}
	if app.DailyLimit > 0 {
		form.Set("daily_limit", strconv.Itoa(app.DailyLimit))
	}
	form.Set(shownField, form.Encode())
	return form
}

// shownField holds the settings that a form began with. Only what was edited is saved, so that a page that has been
// open for a while does not undo a change made since, such as to test mode.
const shownField = "shown"

// ifEdited returns nil if a field is as it was shown.
func ifEdited[T any](form url.Values, field string, value T) *T {
	shown, _ := url.ParseQuery(form.Get(shownField))
	if form.Has(shownField) && slices.Equal(strings.Fields(shown.Get(field)), strings.Fields(form.Get(field))) {
		return nil
	}
	return &value
}

func (s *site) changeApp(c echo.Context, form url.Values) (redirect, error) {
	limit, err := strconv.Atoi(cmp.Or(form.Get("daily_limit"), "0"))
	if err != nil {
		return redirect{}, input.Invalidf("daily_limit: %s is not a whole number", input.Excerpt(form.Get("daily_limit")))
	}
	allowTo := strings.FieldsFunc(form.Get("allow_to"), func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
	settings := apps.Settings{
		Rate: ifEdited(form, "rate", form.Get("rate")), DailyLimit: ifEdited(form, "daily_limit", limit),
		Mode: ifEdited(form, "mode", apps.Mode(form.Get("mode"))), AllowTo: ifEdited(form, "allow_to", allowTo),
	}
	return redirect{appPath(form.Get("app")), goodNews("The settings are saved.")}, s.Apps.ChangeApp(c.Request().Context(), gate.Caller(c), form.Get("app"), settings)
}

func (s *site) pauseApp(c echo.Context, form url.Values) (redirect, error) {
	settings := apps.Settings{Paused: new(form.Get("paused") == "true")}
	return redirect{target: appPath(form.Get("app"))}, s.Apps.ChangeApp(c.Request().Context(), gate.Caller(c), form.Get("app"), settings)
}

func (s *site) addKey(c echo.Context, form url.Values) (redirect, error) {
	app, caller, err := s.appOf(c)
	if err != nil {
		return redirect{}, err
	}
	_, token, err := s.Apps.AddAPIKey(c.Request().Context(), caller, cmp.Or(strings.TrimSpace(form.Get("key_name")), app.Name))
	return redirect{appPath(app.Name), notice{Tone: "good", Text: "Copy the new key now. It is not shown again.", Code: token}}, err
}

func (s *site) sendFirstMail(c echo.Context, form url.Values) (redirect, error) {
	app, caller, err := s.appOf(c)
	if err != nil {
		return redirect{}, err
	}
	id, err := s.Intake.Send(c.Request().Context(), caller, &mail.Email{
		From: form.Get("from"), To: mail.Addresses{form.Get("to")}, Subject: "Test from " + app.Name, Text: new("mailq sends the mail of " + app.Name + ".\n"),
	}, nil)
	return redirect{messagePath(id), goodNews("The test is queued.")}, err
}

func (s *site) askToRevoke(c echo.Context) error {
	app, caller, err := s.appOf(c)
	if err != nil {
		return err
	}
	keys, err := s.Apps.APIKeys(c.Request().Context(), caller)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(keys, func(key apps.APIKey) bool { return key.ID == c.QueryParam("key") })
	if i < 0 {
		return done(c, appPath(app.Name), "That key is revoked already.")
	}
	return s.ask(c, "apps", question{
		Title: "Revoke this key?", Facts: [][2]string{{"App", app.Name}, {"Name", keys[i].Name}, {"Starts with", keys[i].Hint}},
		Note: "Whatever uses it can no longer send. Mail that it has queued still goes, unless you cancel that too.",
		Yes:  "Revoke it", No: "Keep it", Danger: true, Back: appPath(app.Name),
	}, s.Queue.Now())
}

func (s *site) revokeKey(c echo.Context, form url.Values) (redirect, error) {
	_, err := s.Apps.DeleteAPIKey(c.Request().Context(), gate.Caller(c), form.Get("key"))
	return redirect{appPath(form.Get("app")), goodNews("The key is revoked.")}, err
}

// unsent counts what cancelling an app's mail would stop.
func (s *site) unsent(c echo.Context) (apps.App, int, error) {
	app, _, err := s.appOf(c)
	if err != nil {
		return app, 0, err
	}
	totals, err := s.Queue.AppTotals(c.Request().Context())
	return app, totals[app.Name].Pending + totals[app.Name].Scheduled, err
}

func (s *site) askToCancelAll(c echo.Context) error {
	app, count, err := s.unsent(c)
	if err != nil {
		return err
	}
	return s.ask(c, "apps", question{
		Title: "Cancel all unsent mail of " + app.Name + "?", Facts: [][2]string{{"Unsent now", counted(count, "message")}},
		Note: "Its bulk jobs stop too, and so does whatever it queues before you answer. This cannot be undone.",
		Yes:  "Cancel it all", No: "Leave it", Danger: true, Back: appPath(app.Name),
	}, s.Queue.Now())
}

func (s *site) cancelAll(c echo.Context, form url.Values) (redirect, error) {
	count, err := s.Apps.CancelMail(c.Request().Context(), gate.Caller(c), form.Get("app"), s.Queue)
	return redirect{appPath(form.Get("app")), goodNews("Canceled " + counted(count, "message") + ".")}, err
}

func (s *site) askToDeleteApp(c echo.Context) error {
	app, count, err := s.unsent(c)
	if err != nil {
		return err
	}
	return s.ask(c, "apps", question{
		Title: "Delete the app " + app.Name + "?", Facts: [][2]string{{"Unsent now", counted(count, "message")}},
		Note: "Its keys, domains and webhooks go, and all its unsent mail is canceled. The record of its mail stays. This cannot be undone.",
		Yes:  "Delete for good", No: "Keep it", Danger: true, Back: appPath(app.Name),
	}, s.Queue.Now())
}

func (s *site) deleteApp(c echo.Context, form url.Values) (redirect, error) {
	return redirect{"/admin/apps", goodNews("The app is deleted.")}, s.Apps.DeleteApp(c.Request().Context(), gate.Caller(c), form.Get("app"), s.Queue)
}
