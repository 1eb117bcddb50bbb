package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/bulk"
	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/queue"
)

// A draftStep is a page on the way from a file to a job. Each saves what was typed, whichever way it is left.
type draftStep string

const (
	listStep    draftStep = "List"
	messageStep draftStep = "Message"
	fieldsStep  draftStep = "Fields"
	senderStep  draftStep = "Sender"
	reviewStep  draftStep = "Review"
)

func (draftStep) All() []draftStep {
	return []draftStep{listStep, messageStep, fieldsStep, senderStep, reviewStep}
}

// Beside is the step so many further on, or empty.
func (st draftStep) Beside(by int) draftStep {
	if i := slices.Index(st.All(), st) + by; i >= 0 && i < len(st.All()) {
		return st.All()[i]
	}
	return ""
}

func stepNamed(name string) draftStep {
	for _, st := range listStep.All()[:4] {
		if strings.EqualFold(name, string(st)) {
			return st
		}
	}
	return reviewStep
}

func stepPath(id queue.ID, st draftStep) string {
	if st == reviewStep {
		return bulkPath(id) + "/preview"
	}
	return link(bulkPath(id)+"/edit", "step", strings.ToLower(string(st)))
}

type draftView struct {
	bulk.Draft
	Step    draftStep
	Path    string
	Problem string
}

func (v draftView) PathOf(st draftStep) string { return stepPath(v.ID, st) }

type menuItem struct{ Value, Label string }

type stepView struct {
	draftView
	SheetInfo      bulk.SheetInfo
	Templates      []menuItem
	Fields         []bulk.Field
	Headings       []bulk.Heading
	SendAs         appMenu
	CanUnsubscribe bool
}

func (v stepView) HasNumbers() bool {
	return slices.ContainsFunc(v.Fields, func(f bulk.Field) bool { return f.IsNumber })
}

func (s *site) showStep(c echo.Context, d bulk.Draft) (err error) {
	ctx, st := c.Request().Context(), stepNamed(cmp.Or(c.QueryParam("step"), string(listStep)))
	view := stepView{draftView: draftView{Draft: d, Step: st, Path: bulkPath(d.ID)}, CanUnsubscribe: s.PublicURL != ""}
	switch st {
	case listStep, messageStep:
		view.SheetInfo, err = s.Bulk.SheetInfo(ctx, d)
		templates := s.Composer.TemplatesFor(d.Caller.App())
		for _, name := range templates.Names() {
			view.Templates = append(view.Templates, menuItem{name, templates.Title(name)})
		}
	case fieldsStep:
		view.Fields, view.Headings, err = s.Bulk.Fields(ctx, d)
	case senderStep:
		view.SendAs = s.sendAs(c, d.Caller.App())
	default:
		return c.Redirect(http.StatusSeeOther, stepPath(d.ID, st))
	}
	if err == nil && c.QueryParam("check") != "" {
		err = s.checkStep(ctx, d, st)
	}
	if isFault(err) {
		view.Problem = plainly(err)
	} else if err != nil {
		return err
	}
	return show(s, c, page{File: "bulk-steps", Title: string(st) + " · " + d.Name, Section: "bulk"}, view)
}

// checkStep returns what must be mended on a step before the next.
func (s *site) checkStep(ctx context.Context, d bulk.Draft, st draftStep) (err error) {
	switch t := typed(d.Typed); st {
	case listStep:
		_, err = s.Bulk.SheetInfo(ctx, d)
	case messageStep:
		if err = t.checkMessage(); err == nil {
			// What was typed on later steps cannot be mended here.
			typed{"template": t["template"], "subject": t["subject"], "markdown": t["markdown"]}.applyTo(&d.Options)
			err = s.Bulk.CheckWording(ctx, d)
		}
	case fieldsStep:
		var fields []bulk.Field
		fields, _, err = s.Bulk.Fields(ctx, d)
		for _, f := range fields {
			if f.Required && f.Column == "" && t[textField+f.Variable]+t[blankField+f.Variable] == "" {
				return input.Invalidf("nothing fills in %.60s: choose a column, or type a text for it", f.Variable)
			}
		}
	default:
		if err = cmp.Or(t.checkMessage(), t.checkTime(s.Queue.Now())); err == nil {
			err = s.Bulk.Check(ctx, d)
		}
	}
	return err
}

func (s *site) saveStep(c echo.Context, d bulk.Draft) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	ctx, st, t := c.Request().Context(), stepNamed(form.Get("step")), typed(d.Typed)
	next := stepNamed(cmp.Or(form.Get("go"), string(st)))
	switch st {
	case listStep:
		if readsOtherwise := takeList(&d, form); readsOtherwise {
			next = listStep
		}
	case messageStep:
		t.take(form, "template", "subject")
		t["markdown"] = strings.ReplaceAll(form.Get("markdown"), "\r\n", "\n") + form.Get("insert")
	case fieldsStep:
		t.takeFields(form)
	case senderStep:
		t.take(form, "from", "reply_to", "topic", "at", "zone")
		if form.Has("app") {
			if d.Caller, err = s.Apps.ActFor(ctx, gate.Caller(c), form.Get("app")); err != nil {
				return err
			}
		}
	}
	t.applyTo(&d.Options)
	// The script saves while a person types. If another save came first, this one is dropped, since that may be newer.
	if err = s.Bulk.Save(ctx, d); form.Has("quietly") && (err == nil || errors.Is(err, bulk.ErrChanged)) {
		return c.NoContent(http.StatusNoContent)
	} else if err != nil {
		return err
	}
	if next == st.Beside(1) && isFault(s.checkStep(ctx, d, st)) {
		return c.Redirect(http.StatusSeeOther, stepPath(d.ID, st)+"&check=1")
	}
	return c.Redirect(http.StatusSeeOther, stepPath(d.ID, next))
}

// takeList reports whether another sheet or encoding was chosen, whose columns the person has yet to see.
func takeList(d *bulk.Draft, form url.Values) bool {
	if sheet, charset := form.Get("sheet"), cmp.Or(form.Get("charset"), d.Charset); sheet != form.Get("shown_sheet") || charset != d.Charset {
		d.Sheet, d.Charset, d.ToColumn = sheet, charset, ""
		typed(d.Typed).forgetColumns()
		return true
	}
	d.Sheet, d.ToColumn = form.Get("sheet"), form.Get("address")
	return false
}
