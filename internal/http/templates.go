package http

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"mailq/internal/input"
	"mailq/internal/library"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/strictjson"
)

// A templateRequest changes the fields that it has. null empties one.
type templateRequest struct {
	Name         strictjson.Given[string]            `json:"name"`
	Alias        strictjson.Given[string]            `json:"alias"`
	From         strictjson.Given[string]            `json:"from"`
	ReplyTo      strictjson.Given[mail.Addresses]    `json:"reply_to"`
	Subject      strictjson.Given[string]            `json:"subject"`
	HTML         strictjson.Given[string]            `json:"html"`
	Text         strictjson.Given[string]            `json:"text"`
	Variables    strictjson.Given[[]variableRequest] `json:"variables" max:"200"`
	Priority     strictjson.Given[string]            `json:"priority"`
	ExpiresIn    strictjson.Given[string]            `json:"expires_in"`
	Translations strictjson.Given[translations]      `json:"translations"`
}

type variableRequest struct {
	Key, Type string
	Fallback  any // text, a json.Number, or nil
}

// ReadJSON implements strictjson.SelfReader, since "" is a fallback here and not the lack of one.
func (v *variableRequest) ReadJSON(r strictjson.Reader) error {
	return r.Members(func(name string) (err error) {
		switch kind := r.PeekKind(); {
		case name == "key":
			v.Key, err = r.OptionalText()
		case name == "type":
			v.Type, err = r.OptionalText()
		case name != "fallback_value":
			err = r.Unknown()
		case kind == 'n':
			err = r.SkipValue()
		case kind == '"':
			v.Fallback, err = r.Text()
		case kind == '0':
			digits, readErr := r.ReadValue()
			v.Fallback, err = json.Number(digits), readErr
		default:
			err = r.MustBe("a string or a number")
		}
		return err
	})
}

type translation struct {
	Subject string `json:"subject"`
	HTML    string `json:"html"`
	Text    string `json:"text"`
}

type translations map[string]translation

func (t *translations) ReadJSON(r strictjson.Reader) error {
	*t = translations{}
	return r.Members(func(language string) error {
		var wording translation
		err := strictjson.Read(r, &wording)
		(*t)[language] = wording
		return err
	})
}

func setGiven[T any](field *T, given strictjson.Given[T]) {
	if given.Value != nil {
		*field = *given.Value
	}
}

func (r templateRequest) applyTo(t *library.Template) error {
	own := t.Wording
	for field, given := range map[*string]strictjson.Given[string]{
		&t.Name: r.Name, &t.Alias: r.Alias, &t.From: r.From, &t.Priority: r.Priority, &t.ExpiresIn: r.ExpiresIn,
		&own.Subject: r.Subject, &own.HTML: r.HTML, &own.Text: r.Text,
	} {
		setGiven(field, given)
	}
	setGiven((*mail.Addresses)(&t.ReplyTo), r.ReplyTo)
	t.Set("", own)
	if given := r.Translations.Value; given != nil {
		old := t.Translations
		t.Translations = nil
		for language, w := range *given {
			if !template.IsLanguage(language) {
				return invalid("translations: %s is not a language tag such as de or pt-BR", input.Excerpt(language))
			}
			t.Set(language, template.Wording{Subject: w.Subject, HTML: w.HTML, Text: w.Text, Defaults: old[language].Defaults})
		}
	}
	if t.Name != "" && t.HTML == "" && t.Text == "" {
		return input.Required("html")
	}
	if r.Variables.Value == nil {
		return nil
	}
	return declare(&t.Document, *r.Variables.Value)
}

var variableKey = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]{0,99}$`)

func declare(d *template.Document, variables []variableRequest) error {
	d.Declared, d.Defaults = nil, template.Variables{}
	for i, v := range variables {
		field := fmt.Sprintf("variables[%d]", i)
		switch {
		case v.Key == "":
			return input.Required(field + ".key")
		case !variableKey.MatchString(v.Key):
			return invalid("%s.key: %s is not a name such as FIRST_NAME: use up to 100 letters, digits and underscores, and no digit first", field, input.Excerpt(v.Key))
		case slices.ContainsFunc(variables[:i], func(other variableRequest) bool { return other.Key == v.Key }):
			return invalid("%s.key: %s is given twice", field, v.Key)
		case v.Type != "string" && v.Type != "number":
			return invalid("%s.type must be string or number", field)
		case v.Fallback != nil && typeOf(v.Fallback) != v.Type:
			return invalid("%s.fallback_value must be a %s, as its type says", field, v.Type)
		case v.Fallback != nil:
			d.Defaults[v.Key] = v.Fallback
		}
		d.Declared = append(d.Declared, template.Declaration{Key: v.Key, Type: v.Type})
	}
	return nil
}

func typeOf(value any) string {
	if _, isNumber := value.(json.Number); isNumber {
		return "number"
	}
	return "string"
}

type listedTemplate struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Alias       *string    `json:"alias"`
	App         *string    `json:"app"`
	Status      string     `json:"status"`
	PublishedAt *time.Time `json:"published_at"`
	CreatedAt   time.Time  `json:"created_at"`
	UpdatedAt   time.Time  `json:"updated_at"`
}

func listTemplate(t library.Head) listedTemplate {
	listed := listedTemplate{t.ID, t.Name, orNull(t.Alias), orNull(t.App), "draft", nil, t.CreatedAt.UTC(), t.UpdatedAt.UTC()}
	if t.PublishedVersion > 0 {
		listed.Status, listed.PublishedAt = "published", new(t.PublishedAt.UTC())
	}
	return listed
}

type shownTemplate struct {
	Object string `json:"object"`
	listedTemplate
	CurrentVersionID       string          `json:"current_version_id"`
	HasUnpublishedVersions bool            `json:"has_unpublished_versions"`
	From                   *string         `json:"from"`
	ReplyTo                []string        `json:"reply_to"`
	Subject                *string         `json:"subject"`
	HTML                   string          `json:"html"`
	Text                   *string         `json:"text"`
	Variables              []shownVariable `json:"variables"`
	Priority               *string         `json:"priority"`
	ExpiresIn              *string         `json:"expires_in"`
	Translations           translations    `json:"translations"`
}

type shownVariable struct {
	ID string `json:"id"`
	template.Declaration
	Fallback  any       `json:"fallback_value"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

func showTemplate(t library.Template) shownTemplate {
	idOf := func(part string) string { return uuid.NewSHA1(uuid.Nil, []byte(t.ID+part)).String() }
	shown := shownTemplate{
		"template", listTemplate(t.Head), idOf(fmt.Sprint(t.Version)), t.Version != t.PublishedVersion, orNull(t.From), t.ReplyTo,
		orNull(t.Subject), t.HTML, orNull(t.Text), []shownVariable{}, orNull(t.Priority), orNull(t.ExpiresIn), translations{},
	}
	declared := t.Declared
	for _, key := range slices.Sorted(maps.Keys(t.Defaults)) { // the editor declares none
		if !slices.ContainsFunc(declared, func(d template.Declaration) bool { return d.Key == key }) {
			declared = append(declared, template.Declaration{Key: key, Type: typeOf(t.Defaults[key])})
		}
	}
	for _, d := range declared {
		shown.Variables = append(shown.Variables, shownVariable{idOf(d.Key), d, t.Defaults[d.Key], shown.CreatedAt, shown.UpdatedAt})
	}
	for language, w := range t.Translations {
		shown.Translations[language] = translation{w.Subject, w.HTML, w.Text}
	}
	return shown
}

type changedTemplate struct {
	Object   string   `json:"object"`
	ID       string   `json:"id"`
	Warnings []string `json:"warnings,omitempty"`
}

func answerTemplate(c echo.Context, status int, t library.Template, err error, warnings ...string) error {
	if err != nil {
		return err
	}
	return answer(c, status, changedTemplate{"template", t.ID, warnings})
}

func (s *server) addTemplate(c echo.Context) error {
	request, err := decode[templateRequest](c)
	if err != nil {
		return err
	}
	t, err := s.Library.Create(c.Request().Context(), callerOf(c), library.Save, request.applyTo)
	return answerTemplate(c, http.StatusCreated, t, err)
}

func (s *server) listTemplates(c echo.Context) error {
	heads, err := s.Library.List(c.Request().Context(), callerOf(c))
	if err != nil {
		return err
	}
	return answerList(c, heads, func(t library.Head) string { return t.ID }, listTemplate)
}

func (s *server) getTemplate(c echo.Context) error {
	t, err := s.Library.Get(c.Request().Context(), callerOf(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, showTemplate(t))
}

func (s *server) changeTemplate(c echo.Context) error {
	request, err := decode[templateRequest](c)
	if err != nil {
		return err
	}
	t, err := s.Library.Change(c.Request().Context(), callerOf(c), c.Param("id"), library.Save, request.applyTo)
	return answerTemplate(c, http.StatusOK, t, err)
}

func (s *server) publishTemplate(c echo.Context) error {
	var warnings []string
	t, err := s.Library.Change(c.Request().Context(), callerOf(c), c.Param("id"), library.Publish, func(t *library.Template) error {
		warnings = s.Library.Warnings(*t)
		return nil
	})
	return answerTemplate(c, http.StatusOK, t, err, warnings...)
}

func (s *server) duplicateTemplate(c echo.Context) error {
	t, err := s.Library.Duplicate(c.Request().Context(), callerOf(c), c.Param("id"))
	return answerTemplate(c, http.StatusOK, t, err)
}

func (s *server) deleteTemplate(c echo.Context) error {
	t, err := s.Library.Delete(c.Request().Context(), callerOf(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"template", t.ID, true})
}
