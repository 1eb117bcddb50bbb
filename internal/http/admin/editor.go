package admin

import (
	"cmp"
	"errors"
	"html"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
)

func (s *site) editorRoutes(g routes) {
	for _, path := range []string{"/templates/new", "/templates/:id"} {
		g.GET(path, s.openEditor)
		g.POST(path, s.postEditor)
		g.GET(path+"/preview", s.previewOpened)
		g.POST(path+"/preview", s.previewPosted)
	}
	g.GET("/templates/:id/delete", s.askToDeleteTemplate)
	g.POST("/templates/:id/delete", s.act(s.deleteTemplate))
}

func editorPath(id string) string { return "/admin/templates/" + cmp.Or(id, "new") }

// starter is what a new template begins as.
const starter = `{{template "layout" .}}

{{define "title"}}Your heading{{end}}

{{define "content"}}
<p>Hello {{{name}}},</p>
<p>Write your message here.</p>
{{end}}
`

// openedDraft is a stored template, an earlier version of it, a copy of one in use, or the starter.
func (s *site) openedDraft(c echo.Context) (draft, error) {
	d, err := s.draftFor(c)
	if err = cmp.Or(err, s.setApp(c, &d, c.QueryParam("app"))); err != nil {
		return d, err
	}
	switch original, number := c.QueryParam("copy"), c.QueryParam("version"); {
	case d.ID != "" && number != "":
		d.Document, err = s.oldVersion(c, d.Head, number)
	case d.ID != "":
	case original != "":
		templates := s.Composer.TemplatesFor(d.App)
		version, err := templates.Version(original)
		if err != nil {
			return d, &refusal{http.StatusNotFound, capitalized(err.Error()) + "."}
		}
		d.Name, d.Document = templates.Title(original)+" (copy)", version.Document()
		d.dropPlainTexts()
	default:
		d.Wording = template.Wording{Subject: "Your subject", HTML: starter}
		d.Example = template.Variables{"name": "Ada"}
	}
	d.show(c.QueryParam("language"))
	return d, err
}

// dropPlainTexts has a copy's text parts made from its HTML. Otherwise they would keep the original's words after an edit.
func (d *draft) dropPlainTexts() {
	for _, language := range d.Languages() {
		if w := d.In(language); w.HTML != "" {
			w.Text = ""
			d.Set(language, w)
		}
	}
}

// A rendering is a draft, compiled and filled with its examples, as far as that works.
type rendering struct {
	template.Rendered
	Problems template.Problems
	version  *template.Version
	examples template.Variables
}

func (s *site) render(d draft) (p rendering) {
	var err error
	if p.version, err = s.Library.Compile(d.Template); err == nil {
		found, _ := p.version.Find(d.Language) // it is one of the document's
		p.examples = examplesOf(found)
		if p.Rendered, err = found.Render(p.examples); err != nil {
			_, cause, _ := strings.Cut(err.Error(), `": `) // after the template's name
			err = errors.New("The examples under Variables do not fit: " + cmp.Or(cause, err.Error()))
		}
	}
	if err != nil && !errors.As(err, &p.Problems) {
		p.Problems = template.Problems{{Cause: err.Error()}}
	}
	return p
}

type editorView struct {
	draft
	answer
	Rendering     rendering
	Shown         template.Wording
	Carried       string // the document, as JSON
	Path, Frame   string
	AsOf          string
	Variables     []variableRow
	History       []library.Version
	Apps          appMenu
	Opened        string // the earlier version that is shown, if any
	LayoutChanged bool
	HasRemote     bool
}

// An answer is what the editor says about the button that was pressed.
type answer struct {
	Refused  refusal
	Warnings []string // to be agreed to
	Agree    string   // the value of the button that does so
	AgreeTo  string   // and its label
	TestSent string   // the path of the message
}

func (s *site) openEditor(c echo.Context) error {
	d, err := s.openedDraft(c)
	if err != nil {
		return err
	}
	return s.showEditor(c, d, answer{})
}

func (s *site) showEditor(c echo.Context, d draft, a answer) (err error) {
	view := editorView{
		draft: d, Rendering: s.render(d), answer: a, Shown: d.In(d.Language), Carried: jsonText(d.Document, ""), Path: editorPath(d.ID),
		AsOf: timestamp(s.Queue.Now()), Apps: s.sendAs(c, d.App), Opened: c.QueryParam("version"),
	}
	view.Frame = view.Path + "/preview?" + c.Request().URL.RawQuery
	view.Variables, view.HasRemote = d.variableRows(view.Rendering.version), remoteImage.MatchString(view.Rendering.HTML)
	if d.ID != "" {
		if view.History, err = s.Library.History(c.Request().Context(), d.Head); err != nil {
			return err
		}
		view.LayoutChanged = s.Library.HasOldPartials(d.Head)
	}
	return show(s, c, page{File: "editor", Title: cmp.Or(d.Name, "New template"), Section: "templates", Status: a.Refused.Status}, view)
}

func (s *site) previewOpened(c echo.Context) error {
	d, err := s.openedDraft(c)
	if err != nil {
		return err
	}
	return s.servePreview(c, d)
}

func (s *site) previewPosted(c echo.Context) error {
	d, err := s.postedDraft(c)
	if err != nil {
		return err
	}
	return s.servePreview(c, d)
}

func (s *site) servePreview(c echo.Context, d draft) error {
	p := s.render(d)
	if p.Problems != nil {
		p.Rendered = template.Rendered{Text: "No preview. " + p.Problems.Error()}
	}
	plain := `<pre style="white-space:pre-wrap;margin:1rem">` + html.EscapeString(p.Text) + `</pre>`
	return serveHTML(c, mailContent{Content: mail.Content{HTML: cmp.Or(p.HTML, plain)}})
}
