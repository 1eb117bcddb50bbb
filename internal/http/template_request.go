package http

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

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
