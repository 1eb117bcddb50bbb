package admin

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/queue"
)

// A templateSample is a template in one language, and the variables to fill it with.
type templateSample struct {
	*template.Template
	Set    *template.Set // that it belongs to
	Name   string        // in Set; a stored one's alias may have changed since it was published
	Locale string
	JSON   string      // the variables as typed, or else the template's example
	Edited string      // JSON, if it is not the example
	caller apps.Caller // acts for the app whose template it is
}

func (s *site) templateSampleOf(c echo.Context) (templateSample, error) {
	caller, err := s.Apps.ActFor(c.Request().Context(), gate.Caller(c), c.QueryParam("app"))
	if err != nil {
		return templateSample{}, err
	}
	templates := s.Composer.TemplatesFor(caller.App())
	t := templateSample{caller: caller, Set: templates, Name: cmp.Or(c.QueryParam("name"), templates.Names()[0]), Locale: c.QueryParam("locale"), JSON: strings.TrimSpace(c.QueryParam("variables"))}
	if t.Template, err = templates.Find(t.Name, t.Locale); err != nil {
		return t, &refusal{http.StatusNotFound, err.Error()}
	}
	if example := jsonText(examplesOf(t.Template), "  "); t.JSON == "" {
		t.JSON = example
	} else if strings.ReplaceAll(t.JSON, "\r\n", "\n") != example {
		t.Edited = t.JSON
	}
	return t, nil
}

// examplesOf names what the example leaves out, so that every template has a preview.
func examplesOf(t *template.Template) template.Variables {
	example := template.Variables{}
	for _, name := range t.Required() {
		example[name] = "[" + name + "]"
	}
	maps.Copy(example, t.Example)
	return example
}

func (t templateSample) variables() (variables template.Variables, err error) {
	if err := json.Unmarshal([]byte(t.JSON), &variables); err != nil {
		return nil, &refusal{http.StatusUnprocessableEntity, "The variables are not a JSON object: " + err.Error()}
	}
	return variables, nil
}

func (t templateSample) render() (subject string, l mailContent, err error) {
	variables, err := t.variables()
	if err != nil {
		return "", l, err
	}
	rendered, err := t.Render(variables)
	if err != nil {
		return "", l, &refusal{http.StatusUnprocessableEntity, err.Error()}
	}
	return rendered.Subject, mailContent{Content: mail.Content{HTML: rendered.HTML, Text: rendered.Text}}, nil
}

func (s *site) openTemplate(c echo.Context) (mailContent, error) {
	t, err := s.templateSampleOf(c)
	if err != nil {
		return mailContent{}, err
	}
	_, l, err := t.render()
	return l, err
}

type templatesView struct {
	templateSample
	Stored   []library.Head
	Subject  string
	Preview  preview
	To, From string
	SendAs   appMenu
	Refused  string // why the test was not sent
	Stale    error  // why the last edit is not in use
}

// Editable is the id of the template that is shown, if the viewer may edit it.
func (v templatesView) Editable() string {
	if e := v.Set.Stored(v.Name); e != nil && slices.ContainsFunc(v.Stored, func(head library.Head) bool { return head.ID == e.ID }) {
		return e.ID
	}
	return ""
}

// In is this page in another language.
func (v templatesView) In(locale string) string {
	return link("/admin/templates", "name", v.Name, "locale", locale, "variables", v.Edited, "to", v.To, "from", v.From, "app", v.SendAs.Chosen)
}

func (s *site) templates(c echo.Context) error { return s.showTemplates(c, &refusal{}) }

func (s *site) showTemplates(c echo.Context, refused *refusal) error {
	t, err := s.templateSampleOf(c)
	if err != nil {
		return err
	}
	view := templatesView{templateSample: t, To: c.QueryParam("to"), From: c.QueryParam("from"), Refused: refused.Message}
	if view.Stored, err = s.Library.List(c.Request().Context(), gate.Caller(c)); err != nil {
		return err
	}
	view.SendAs = s.sendAs(c, c.QueryParam("app"))
	view.Stale = s.ReloadFailure()
	subject, l, err := t.render()
	view.Subject, view.Preview = subject, newPreview(c, "/admin/templates", l, err)
	view.Preview.here.Path = "/admin/templates" // a refused test is answered at another
	return show(s, c, page{File: "templates", Title: "Templates", Section: "templates", Status: refused.Status}, view)
}

// sendTest leads to the queued message, which shows what becomes of it.
func (s *site) sendTest(c echo.Context) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	c.Request().URL.RawQuery = form.Encode() // so that the preview beside a refusal is of what was typed
	id, err := s.queueTest(c)
	if isFault(err) {
		return s.showTemplates(c, describe(err))
	} else if err != nil {
		return err
	}
	return done(c, messagePath(id), "The test is queued.")
}

func (s *site) queueTest(c echo.Context) (queue.ID, error) {
	t, err := s.templateSampleOf(c)
	if err != nil {
		return 0, err
	}
	variables, err := t.variables()
	if err != nil {
		return 0, err
	}
	return s.Intake.Send(c.Request().Context(), t.caller, &mail.Email{
		From: c.QueryParam("from"), To: mail.Addresses{c.QueryParam("to")}, Locale: t.Locale,
		Template: &mail.TemplateRef{ID: t.Name, Variables: variables},
	}, nil)
}
