package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
)

// A button is the one that was pressed in the editor. Its value is a verb, perhaps with an object, such as "restore 3".
// One that agrees to warnings ends in ! and their digest.
type button struct{ verb, object, agreed string }

func readButton(value string) (p button) {
	value, p.agreed, _ = strings.Cut(value, "!")
	p.verb, p.object, _ = strings.Cut(value, " ")
	return p
}

// warnings are what a person must agree to before a change is made.
type warnings []string

func (all warnings) Error() string { return strings.Join(all, " ") }

func (all warnings) digest() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(all.Error()))) }

// postEditor answers every refusal with the editor, as it was typed.
func (s *site) postEditor(c echo.Context) error {
	d, err := s.postedDraft(c)
	if err != nil {
		return err
	}
	form := c.Request().Form
	pressed := readButton(form.Get("do"))
	outliveClient(c)
	var a answer
	var end redirect
	switch pressed.verb {
	case "show":
		d.show(pressed.object)
	case "translate":
		err = d.translate(strings.TrimSpace(form.Get("new_language")))
	case "untranslate":
		delete(d.Translations, d.Language)
		d.show("")
	case "test":
		end, err = s.repeats.once(c, form, func(echo.Context, url.Values) (redirect, error) { return s.sendDraft(c, d) })
		a.TestSent = end.target
	case "save", "publish", "restore":
		end, err = s.repeats.once(c, form, func(echo.Context, url.Values) (redirect, error) { return s.saveDraft(c, d, pressed) })
		if err == nil {
			return end.follow(c)
		}
	}
	if asked, ok := errors.AsType[warnings](err); ok {
		a.Warnings, a.Refused.Status = asked, http.StatusConflict
		a.Agree = pressed.verb + " " + pressed.object + "!" + asked.digest()
		a.AgreeTo = map[string]string{"save": "Save", "publish": "Publish", "restore": "Roll back"}[pressed.verb] + " anyway"
	} else if err != nil {
		if a.Refused = *describe(err); a.Refused.Status == http.StatusInternalServerError {
			s.Log.Error("request failed", "path", c.Path(), "error", err)
		}
	}
	return s.showEditor(c, d, a)
}

// translate adds a language, which starts as a copy of the document's own wording.
func (d *draft) translate(language string) error {
	if !template.IsLanguage(language) {
		return &refusal{http.StatusUnprocessableEntity, "Give the language as a short code, such as de for German or pt-BR for Brazilian Portuguese."}
	}
	language = strings.ReplaceAll(language, "_", "-")
	if at := slices.IndexFunc(d.Languages(), func(other string) bool { return strings.EqualFold(other, language) }); at >= 0 {
		language = d.Languages()[at]
	} else {
		d.Set(language, template.Wording{Subject: d.Subject, HTML: d.HTML, Text: d.Text})
	}
	d.show(language)
	return nil
}

// sendDraft sends what is typed, saved or not, as the template's app.
func (s *site) sendDraft(c echo.Context, d draft) (redirect, error) {
	p, caller := s.render(d), gate.Caller(c)
	if p.Problems != nil {
		return redirect{}, &refusal{http.StatusUnprocessableEntity, "No test was sent: " + p.Problems.Error()}
	}
	if d.App != "" {
		caller = caller.For(d.App)
	}
	email := &mail.Email{To: mail.Addresses{d.To}, Locale: d.Language, Template: &mail.TemplateRef{ID: cmp.Or(d.Key(), "draft"), Variables: p.examples}}
	if err := email.Share(p.version); err != nil {
		return redirect{}, err
	}
	id, err := s.Intake.Send(c.Request().Context(), caller, email, nil)
	if err != nil {
		return redirect{}, fmt.Errorf("no test was sent: %w", err)
	}
	return redirect{target: messagePath(id)}, nil
}

func (s *site) oldVersion(c echo.Context, head library.Head, number string) (template.Document, error) {
	n, _ := strconv.ParseInt(number, 10, 32) // 0 is not found
	return s.Library.Version(c.Request().Context(), head, int(n))
}

func (s *site) saveDraft(c echo.Context, d draft, pressed button) (redirect, error) {
	ctx, step := c.Request().Context(), library.Publish
	if pressed.verb == "save" {
		step = library.SaveUnfinished
	}
	edit := func(t *library.Template) (err error) {
		stored := *t
		t.Name, t.Alias, t.Document = d.Name, d.Alias, d.Document
		isEdited := t.Name != stored.Name || t.Alias != stored.Alias || jsonText(t.Document, "") != jsonText(stored.Document, "")
		var asked warnings
		if isEdited && t.Version > 0 && d.Revision != timestamp(stored.UpdatedAt) {
			asked = append(asked, s.savedMeanwhile(ctx, stored))
		} else if isEdited && pressed.verb == "restore" {
			asked = append(asked, "What you have typed since you last saved will be lost.")
		}
		if pressed.verb == "restore" {
			*t = stored
			if t.Document, err = s.oldVersion(c, t.Head, pressed.object); err != nil {
				return err
			}
		}
		if asked = append(asked, s.warningsOf(*t, stored, step)...); asked != nil && asked.digest() != pressed.agreed {
			return asked
		}
		return nil
	}
	var saved library.Template
	caller, err := s.Apps.ActFor(ctx, gate.Caller(c), d.App)
	if d.ID != "" {
		saved, err = s.Library.Change(ctx, gate.Caller(c), d.ID, step, edit)
	} else if err == nil {
		saved, err = s.Library.Create(ctx, caller, step, edit)
	}
	said := map[string]string{
		"save":    "The draft is saved. Mail does not use it until you publish it.",
		"publish": "Published. New mail uses this version.",
		"restore": "Rolled back. New mail uses the wording of version " + pressed.object + " again.",
	}
	return redirect{link(editorPath(saved.ID), "language", d.Language), goodNews(said[pressed.verb])}, err
}

func (s *site) savedMeanwhile(ctx context.Context, stored library.Template) string {
	who := "Somebody"
	if history, _ := s.Library.History(ctx, stored.Head); len(history) > 0 && history[0].SavedAt.Equal(stored.UpdatedAt) {
		who = history[0].Author
	}
	return fmt.Sprintf("%s saved this template while you were editing. If you go on, their version %d is replaced, and stays under History.", who, stored.Version)
}

// warningsOf tells what a change does to those who send with the template, or with the one whose name it takes.
func (s *site) warningsOf(t, stored library.Template, step library.Step) (asked warnings) {
	wasLive := stored.PublishedVersion > 0
	if wasLive && stored.Alias != "" && t.Alias != stored.Alias {
		asked = append(asked, fmt.Sprintf("Apps that send with the alias %q will at once stop finding this template.", stored.Alias))
	}
	if isNewlyLive := wasLive && t.Alias != stored.Alias || !wasLive && step == library.Publish; isNewlyLive {
		templates := s.Composer.TemplatesFor(t.App)
		if other := templates.Stored(t.Alias); (other == nil || other.App != t.App) && slices.Contains(templates.Names(), t.Alias) {
			asked = append(asked, fmt.Sprintf("It takes the place of the template %q that is in use now.", t.Alias))
		}
	}
	if step == library.Publish {
		asked = append(asked, s.Library.Warnings(t)...)
	}
	return asked
}

func (s *site) askToDeleteTemplate(c echo.Context) error {
	t, err := s.Library.Get(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	q := question{
		Title: "Delete “" + t.Name + "”?", Note: "Its history goes with it. Mail that is already queued still goes out.",
		Yes: "Delete for good", No: "Keep it", Danger: true, Back: editorPath(t.ID),
	}
	if t.PublishedVersion > 0 {
		q.Note = "It is published, so apps may be sending with it. " + q.Note
	}
	q.addFact("Alias", t.Alias)
	q.addFact("App", t.App)
	return s.ask(c, "templates", q, s.Queue.Now())
}

func (s *site) deleteTemplate(c echo.Context, form url.Values) (redirect, error) {
	if _, err := s.Library.Get(c.Request().Context(), gate.Caller(c), c.Param("id")); err != nil || !isConfirmed(form, 0) {
		return toQuestion(c, form), err
	}
	t, err := s.Library.Delete(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return redirect{"/admin/templates", goodNews("Deleted “" + t.Name + "”.")}, err
}
