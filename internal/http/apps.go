package http

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/strictjson"
)

type appRequest struct {
	Name       string                      `json:"name"`
	Rate       strictjson.Given[string]    `json:"rate"`
	DailyLimit strictjson.Given[int]       `json:"daily_limit"`
	Paused     strictjson.Given[bool]      `json:"paused"`
	Mode       strictjson.Given[apps.Mode] `json:"mode"`
	AllowTo    strictjson.Given[[]string]  `json:"allow_to"`
}

func (r appRequest) settings() apps.Settings {
	return apps.Settings{Rate: r.Rate.Value, DailyLimit: r.DailyLimit.Value, Paused: r.Paused.Value, Mode: r.Mode.Value, AllowTo: r.AllowTo.Value}
}

type shownApp struct {
	Object          string    `json:"object"`
	Name            string    `json:"name"`
	CreatedAt       time.Time `json:"created_at"`
	Rate            *string   `json:"rate"`
	DailyLimit      *int      `json:"daily_limit"`
	Paused          bool      `json:"paused"`
	Mode            apps.Mode `json:"mode"`
	AllowTo         []string  `json:"allow_to"`
	Domains         []string  `json:"domains"`
	FromEnvironment bool      `json:"from_environment"`
}

func showApp(a apps.App) shownApp {
	return shownApp{
		"app", a.Name, a.CreatedAt.UTC(), orNull(a.Rate), orNull(a.DailyLimit), a.Paused, a.Mode(), orEmpty(a.AllowTo), orEmpty(a.Domains), a.FromEnvironment,
	}
}

func (s *server) answerApp(c echo.Context, status int, name string) error {
	app, err := s.Apps.FindApp(c.Request().Context(), gate.Caller(c), name)
	if err != nil {
		return err
	}
	return answer(c, status, showApp(app))
}

func (s *server) addApp(c echo.Context) error {
	request, err := decode[appRequest](c)
	if err != nil {
		return err
	}
	if err := s.Apps.AddApp(c.Request().Context(), gate.Caller(c), request.Name, request.settings()); err != nil {
		return err
	}
	return s.answerApp(c, http.StatusCreated, request.Name)
}

func (s *server) listApps(c echo.Context) error {
	now, err := s.Apps.Fresh(c.Request().Context())
	if err != nil {
		return err
	}
	return answerList(c, now.Apps(gate.Caller(c)), func(a apps.App) string { return a.Name }, showApp)
}

func (s *server) getApp(c echo.Context) error {
	return s.answerApp(c, http.StatusOK, pathParam(c, "name"))
}

func (s *server) changeApp(c echo.Context) error {
	request, err := decode[appRequest](c)
	if err != nil {
		return err
	}
	if request.Name != "" && request.Name != pathParam(c, "name") {
		return invalid("name: an app cannot be renamed, since its mail is kept under its name")
	}
	if err := s.Apps.ChangeApp(c.Request().Context(), gate.Caller(c), pathParam(c, "name"), request.settings()); err != nil {
		return err
	}
	return s.getApp(c)
}

func (s *server) deleteApp(c echo.Context) error {
	name := pathParam(c, "name")
	if err := s.Apps.DeleteApp(c.Request().Context(), gate.Caller(c), name, s.Queue); err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"app", name, true})
}

func (s *server) cancelAppMail(c echo.Context) error {
	count, err := s.Apps.CancelMail(c.Request().Context(), gate.Caller(c), pathParam(c, "name"), s.Queue)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, counted{count})
}

type usageDay struct {
	Day        string `json:"day"`
	Accepted   int    `json:"accepted"`
	Sent       int    `json:"sent"`
	Failed     int    `json:"failed"`
	Bounced    int    `json:"bounced"`
	Complained int    `json:"complained"`
}

func (s *server) getUsage(c echo.Context) error {
	ctx := c.Request().Context()
	app, err := s.Apps.FindApp(ctx, gate.Caller(c), pathParam(c, "name"))
	if err != nil {
		return err
	}
	const usualDays = 30
	until := s.Queue.Now()
	untilErr := readTime(c, "until", &until)
	since := until.AddDate(0, 0, 1-usualDays)
	if err := cmp.Or(untilErr, readTime(c, "since", &since)); err != nil {
		return err
	}
	days, err := s.Queue.Usage(ctx, app.Name, since, until)
	if err != nil {
		return err
	}
	usage := listOf[usageDay]{Object: "list", Data: []usageDay{}}
	for _, d := range days {
		usage.Data = append(usage.Data, usageDay{d.Start.UTC().Format(time.DateOnly), d.Accepted, d.Sent, d.Failed, d.Bounced, d.Complained})
	}
	return answer(c, http.StatusOK, usage)
}
