package admin

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/library"
	"mailq/internal/mail/template"
)

// maxEditorForm has room for the largest template twice, with every byte escaped, and for one that is too large to save.
const maxEditorForm = 8 << 20

// A draft is the state of the editor. The form carries all of it, so the server keeps nothing between two requests.
type draft struct {
	library.Template        // as typed; its id, app and version are the stored ones
	Language         string // the one that is shown
	Revision         string // of the stored template when the editor was opened
	To               string // who gets a test
}

// draftFor starts with the stored template that the path names, if any.
func (s *site) draftFor(c echo.Context) (d draft, err error) {
	if id := c.Param("id"); id != "" {
		d.Template, err = s.Library.Get(c.Request().Context(), gate.Caller(c), id)
		d.Revision = timestamp(d.UpdatedAt)
	}
	return d, err
}

// setApp names the app of a template that is yet to be saved.
func (s *site) setApp(c echo.Context, d *draft, app string) error {
	if d.ID != "" {
		return nil
	}
	caller, err := s.Apps.ActFor(c.Request().Context(), gate.Caller(c), app)
	d.App = caller.App()
	return err
}

func (s *site) postedDraft(c echo.Context) (d draft, err error) {
	form, err := readFormUpTo(c, maxEditorForm)
	if err != nil {
		return d, err
	}
	if d, err = s.draftFor(c); err != nil {
		return d, err
	}
	d.Document = template.Document{}
	if json.Unmarshal([]byte(form.Get("document")), &d.Document) != nil {
		return d, &refusal{http.StatusBadRequest, "The form is damaged. Open the template again."}
	}
	d.take(form)
	return d, s.setApp(c, &d, form.Get("app"))
}

// take copies the form's visible fields into the document.
func (d *draft) take(form url.Values) {
	field := func(name string) string { return strings.TrimSpace(form.Get(name)) }
	d.Name, d.Alias, d.Revision, d.To = field("name"), field("alias"), field("revision"), field("to")
	d.From, d.Priority, d.ExpiresIn = field("from"), field("priority"), field("expires_in")
	if replyTo := field("reply_to"); replyTo != strings.Join(d.ReplyTo, ", ") {
		d.ReplyTo = splitReplyTo(replyTo)
	}
	d.show(form.Get("language"))
	w := d.In(d.Language)
	w.Subject, w.HTML, w.Text = form.Get("subject"), form.Get("html"), form.Get("text")
	d.Set(d.Language, w)
	for _, name := range form["variable"] {
		d.takeVariable(name, form.Get("example."+name), form.Get("fallback."+name), form.Has("optional."+name))
	}
}

// splitReplyTo leaves what is no list of addresses whole, for saving to refuse.
func splitReplyTo(typed string) (addresses []string) {
	quoted := false
	for part := range strings.FieldsFuncSeq(typed, func(r rune) bool { quoted = quoted != (r == '"'); return r == ',' && !quoted }) {
		if part = strings.TrimSpace(part); part != "" {
			addresses = append(addresses, part)
		}
	}
	return addresses
}

// show turns to a language, if the document has it.
func (d *draft) show(language string) {
	d.Language = ""
	if slices.Contains(d.Languages(), language) {
		d.Language = language
	}
}

func (d *draft) takeVariable(name, example, fallback string, optional bool) {
	if old := d.Example[name]; example == "" && old != "" {
		delete(d.Example, name)
	} else {
		d.Example = withValue(d.Example, name, example, old)
	}
	old, had := d.fallback(name)
	switch w := d.In(d.Language); {
	case !optional:
		for _, language := range d.Languages() {
			delete(d.In(language).Defaults, name)
		}
	case !had: // it is optional in every language, or in none
		d.Defaults = withValue(d.Defaults, name, fallback, nil)
	case fallback != valueText(old):
		w.Defaults = withValue(w.Defaults, name, fallback, old)
		d.Set(d.Language, w)
	}
}

func (d *draft) fallback(name string) (value any, found bool) {
	if value, found = d.In(d.Language).Defaults[name]; !found {
		value, found = d.Defaults[name]
	}
	return value, found
}

// withValue takes a typed value as text, unless it is a JSON list or object, or replaces a value that was no text.
func withValue(all template.Variables, name, typed string, old any) template.Variables {
	if all == nil {
		all = template.Variables{}
	}
	_, wasText := old.(string)
	var parsed template.Variables
	switch {
	case old != nil && typed == valueText(old):
		all[name] = old
	case (old != nil && !wasText || strings.IndexAny(typed, "[{") == 0) && json.Valid([]byte(typed)) &&
		parsed.UnmarshalJSON([]byte(`{"value":`+typed+`}`)) == nil:
		all[name] = parsed["value"]
	default:
		all[name] = typed
	}
	return all
}

// valueText is a value as a one-line field holds it.
func valueText(value any) string {
	if text, isText := value.(string); isText || value == nil {
		return strings.NewReplacer("\r", "", "\n", "").Replace(text)
	}
	return jsonText(value, "")
}

// jsonText is for people to edit, so it leaves < and & as they are. With no indent it is one line.
func jsonText(value any, indent string) string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(encoded.String())
}

// A variableRow is one line of the editor's table of variables.
type variableRow struct {
	Name, Example, Fallback string
	Optional                bool
}

// variableRows has the variables that are in use, or all that have a value while the draft does not compile.
func (d *draft) variableRows(version *template.Version) (rows []variableRow) {
	names := slices.Sorted(maps.Keys(d.Example.WithDefaults(d.Defaults)))
	if version != nil {
		names = version.Uses()
	}
	const most = 200
	for _, name := range names[:min(len(names), most)] {
		fallback, optional := d.fallback(name)
		rows = append(rows, variableRow{name, valueText(d.Example[name]), valueText(fallback), optional})
	}
	return rows
}
