package admin

import (
	"errors"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

func (s *site) setupRoutes(g routes) {
	g.GET("/apps", withEmptyForm(s.listApps))
	g.POST("/apps", s.actOrShow(s.addApp, s.listApps))

	g.GET("/app", withEmptyForm(s.showApp))
	g.POST("/app/settings", s.actOrShow(s.changeApp, s.showApp))
	g.POST("/app/pause", s.act(s.pauseApp))
	g.POST("/app/keys", s.actOrShow(s.addKey, s.showApp))
	g.POST("/app/test", s.actOrShow(s.sendFirstMail, s.showApp))
	g.GET("/app/revoke", s.askToRevoke)
	g.POST("/app/revoke", s.act(s.revokeKey))
	g.GET("/app/cancel", s.askToCancelAll)
	g.POST("/app/cancel", s.act(s.cancelAll))
	g.GET("/app/delete", s.askToDeleteApp)
	g.POST("/app/delete", s.act(s.deleteApp))

	g.GET("/domains", withEmptyForm(s.listDomains))
	g.GET("/domains/add", s.askToAddDomain)
	g.POST("/domains/add", s.actOrShow(s.addDomain, s.listDomains))
	g.GET("/domains/:id", s.showDomain)
	g.POST("/domains/:id/verify", s.act(s.verifyDomain))
	g.GET("/domains/:id/delete", s.askToDeleteDomain)
	g.POST("/domains/:id/delete", s.act(s.deleteDomain))

	g.GET("/audit", s.auditTrail)
}

type appsView struct {
	formState
	Apps         []appRow
	Q            string
	Newer, Older string
	AsOf         string
}

type appRow struct {
	apps.App
	queue.AppTotals
	Chart chart
}

const chartHours = 24

func (s *site) listApps(c echo.Context, tried formState) error {
	ctx := c.Request().Context()
	now, err := s.Apps.Fresh(ctx)
	if err != nil {
		return err
	}
	view := appsView{formState: tried, Q: strings.TrimSpace(c.QueryParam("q")), AsOf: timestamp(s.Queue.Now())}
	after := c.QueryParam("after")
	if after != "" {
		view.Newer = link("/admin/apps", "q", view.Q)
	}
	var names []string
	for _, app := range now.Apps(gate.Caller(c)) {
		if app.Name <= after || !strings.Contains(strings.ToLower(app.Name), strings.ToLower(view.Q)) {
			continue
		}
		if len(names) == pageSize {
			view.Older = link("/admin/apps", "q", view.Q, "after", names[pageSize-1])
			break
		}
		names, view.Apps = append(names, app.Name), append(view.Apps, appRow{App: app})
	}
	totals, totalsErr := s.Queue.AppTotals(ctx)
	activity, activityErr := s.Queue.AppActivity(ctx, names, chartHours)
	if err := errors.Join(totalsErr, activityErr); err != nil {
		return err
	}
	for i, name := range names {
		view.Apps[i].AppTotals, view.Apps[i].Chart = totals[name], lastDay(activity[name])
	}
	return show(s, c, page{File: "apps", Title: "Apps", Section: "apps", Status: tried.Refused.Status, Live: tried.Typed == nil}, view)
}

func lastDay(hours []queue.Period) chart {
	return chart{Title: "Last day", Began: "24 h ago", Per: "an hour"}.of(hours)
}

func appPath(name string) string { return link("/admin/app", "app", name) }

func (s *site) addApp(c echo.Context, form url.Values) (redirect, error) {
	name := strings.TrimSpace(form.Get("name"))
	return redirect{target: appPath(name)}, s.Apps.AddApp(c.Request().Context(), gate.Caller(c), name, apps.Settings{})
}

// sendAs offers the apps that the viewer may send for, unless there is no choice.
func (s *site) sendAs(c echo.Context, chosen string) appMenu {
	menu := appMenu{Chosen: chosen}
	if gate.Caller(c).May(apps.Oversee) {
		for _, app := range s.Apps.Current().Apps(gate.Caller(c)) {
			menu.Apps = append(menu.Apps, app.Name)
		}
	}
	return menu
}
