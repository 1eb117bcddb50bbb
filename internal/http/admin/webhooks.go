package admin

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/notify"
)

const webhooksPath = "/admin/webhooks"

func (s *site) webhookRoutes(r routes) {
	r.GET("/webhooks", s.webhooks)
	r.POST("/webhooks", s.addWebhook)
	r.GET("/webhooks/:id", s.webhook)
	r.POST("/webhooks/:id", s.changeWebhook)
	r.POST("/webhooks/:id/status", s.setWebhookStatus)
	r.POST("/webhooks/:id/rotate", s.rotateWebhookSecret)
	r.POST("/webhooks/:id/delete", s.deleteWebhook)
}

// An endpointForm is what the forms that add and change an endpoint hold.
type endpointForm struct {
	URL, App string
	Events   []string
	Refused  string
}

type eventChoice struct {
	Name   string
	Chosen bool
}

// Choices are the events that mailq posts, and any others that the API has set.
func (f endpointForm) Choices() (choices []eventChoice) {
	names := slices.Concat(notify.EventTypes(), f.Events)
	for i, name := range names {
		if slices.Index(names, name) == i {
			choices = append(choices, eventChoice{name, slices.Contains(f.Events, name)})
		}
	}
	return choices
}

func (f endpointForm) settings() notify.Settings {
	return notify.Settings{Endpoint: &f.URL, Events: &f.Events}
}

// refusedBy reports whether an error is the form's own, and then has the form show it.
func (f *endpointForm) refusedBy(err error) bool {
	if input.IsError(err) {
		f.Refused = err.Error()
	}
	return f.Refused != ""
}

func (f endpointForm) status() int {
	if f.Refused != "" {
		return http.StatusUnprocessableEntity
	}
	return http.StatusOK
}

func readEndpointForm(c echo.Context) (endpointForm, error) {
	form, err := readForm(c)
	return endpointForm{URL: form.Get("endpoint"), App: form.Get("app"), Events: form["events"]}, err
}

type webhooksView struct {
	Open      *notify.Health // set on the page of one endpoint
	Endpoints []notify.Health
	Apps      []apps.App
	Form      endpointForm
}

func (s *site) webhooks(c echo.Context) error {
	return s.showWebhooks(c, endpointForm{App: c.QueryParam("app"), Events: notify.EventTypes()})
}

func (s *site) showWebhooks(c echo.Context, form endpointForm) error {
	endpoints, err := s.Webhooks.Health(c.Request().Context(), gate.Caller(c))
	if err != nil {
		return err
	}
	p := page{File: "webhooks", Title: "Webhooks", Section: "webhooks", Status: form.status(), Live: form.Refused == ""}
	return show(s, c, p, webhooksView{Endpoints: endpoints, Apps: s.Apps.Current().Apps(gate.Caller(c)), Form: form})
}

func (s *site) addWebhook(c echo.Context) error {
	form, err := readEndpointForm(c)
	if err != nil {
		return err
	}
	caller, err := s.Apps.ActFor(c.Request().Context(), gate.Caller(c), form.App)
	if err != nil {
		return err
	}
	e, err := s.Webhooks.Add(c.Request().Context(), caller, form.settings())
	if form.refusedBy(err) {
		return s.showWebhooks(c, form)
	} else if err != nil {
		return err
	}
	return done(c, webhooksPath+"/"+e.ID, "Added. Give your app the signing secret, so that it can verify the events.")
}

func (s *site) webhook(c echo.Context) error { return s.showWebhook(c, endpointForm{}) }

func (s *site) showWebhook(c echo.Context, form endpointForm) error {
	all, err := s.Webhooks.Health(c.Request().Context(), gate.Caller(c))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(e notify.Health) bool { return e.ID == c.Param("id") })
	if i < 0 {
		return &refusal{http.StatusNotFound, "There is no such endpoint. It may have been deleted."}
	}
	if form.Refused == "" {
		form = endpointForm{URL: all[i].URL, Events: all[i].Events}
	}
	p := page{File: "webhooks", Title: "Webhook endpoint", Section: "webhooks", Status: form.status(), Live: form.Refused == ""}
	return show(s, c, p, webhooksView{Open: &all[i], Form: form})
}

func (s *site) changeWebhook(c echo.Context) error {
	form, err := readEndpointForm(c)
	if err != nil {
		return err
	}
	e, err := s.Webhooks.Change(c.Request().Context(), gate.Caller(c), c.Param("id"), form.settings())
	if form.refusedBy(err) {
		return s.showWebhook(c, form)
	}
	return backToWebhook(c, e, err, "Saved.")
}

func (s *site) setWebhookStatus(c echo.Context) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	e, err := s.Webhooks.Change(c.Request().Context(), gate.Caller(c), c.Param("id"), notify.Settings{Status: new(form.Get("status"))})
	return backToWebhook(c, e, err, "The endpoint is "+e.Status()+".")
}

func (s *site) rotateWebhookSecret(c echo.Context) error {
	e, err := s.Webhooks.Rotate(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return backToWebhook(c, e, err, "It has a new secret. The last one signs too, for 24 hours.")
}

func backToWebhook(c echo.Context, e notify.Endpoint, err error, notice string) error {
	if err != nil {
		return err
	}
	return done(c, webhooksPath+"/"+e.ID, notice)
}

func (s *site) deleteWebhook(c echo.Context) error {
	if _, err := s.Webhooks.Delete(c.Request().Context(), gate.Caller(c), c.Param("id")); err != nil {
		return err
	}
	return done(c, webhooksPath, "The endpoint is deleted, with its waiting and failed events.")
}
