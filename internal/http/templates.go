package http

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/library"
	"mailq/internal/mail/template"
)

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
	t, err := s.Library.Create(c.Request().Context(), gate.Caller(c), library.Save, request.applyTo)
	return answerTemplate(c, http.StatusCreated, t, err)
}

func (s *server) listTemplates(c echo.Context) error {
	heads, err := s.Library.List(c.Request().Context(), gate.Caller(c))
	if err != nil {
		return err
	}
	return answerList(c, heads, func(t library.Head) string { return t.ID }, listTemplate)
}

func (s *server) getTemplate(c echo.Context) error {
	t, err := s.Library.Get(c.Request().Context(), gate.Caller(c), c.Param("id"))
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
	t, err := s.Library.Change(c.Request().Context(), gate.Caller(c), c.Param("id"), library.Save, request.applyTo)
	return answerTemplate(c, http.StatusOK, t, err)
}

func (s *server) publishTemplate(c echo.Context) error {
	var warnings []string
	t, err := s.Library.Change(c.Request().Context(), gate.Caller(c), c.Param("id"), library.Publish, func(t *library.Template) error {
		warnings = s.Library.Warnings(*t)
		return nil
	})
	return answerTemplate(c, http.StatusOK, t, err, warnings...)
}

func (s *server) duplicateTemplate(c echo.Context) error {
	t, err := s.Library.Duplicate(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return answerTemplate(c, http.StatusOK, t, err)
}

func (s *server) deleteTemplate(c echo.Context) error {
	t, err := s.Library.Delete(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"template", t.ID, true})
}
