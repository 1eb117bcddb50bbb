package http

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/notify"
	"mailq/internal/strictjson"
)

type webhookRequest struct {
	Endpoint *string                    `json:"endpoint"`
	Events   strictjson.Given[[]string] `json:"events"`
	Status   *string                    `json:"status"`
}

func readWebhook(c echo.Context) (notify.Settings, error) {
	request, err := decode[webhookRequest](c)
	return notify.Settings{Endpoint: request.Endpoint, Events: request.Events.Value, Status: request.Status}, err
}

type shownWebhook struct {
	Object    string    `json:"object"`
	ID        string    `json:"id"`
	Endpoint  string    `json:"endpoint"`
	Events    []string  `json:"events"`
	Status    string    `json:"status"`
	App       *string   `json:"app"`
	CreatedAt time.Time `json:"created_at"`
	ReadOnly  bool      `json:"read_only"`
	// SigningSecret is left out of lists, and is empty for the endpoint of the settings.
	SigningSecret *string `json:"signing_secret,omitempty"`
}

func showWebhook(e notify.Endpoint) shownWebhook {
	return shownWebhook{"webhook", e.ID, e.URL, e.Events, e.Status(), orNull(e.App), e.CreatedAt.UTC(), e.IsSetting, nil}
}

func answerWebhook(c echo.Context, status int, e notify.Endpoint, err error) error {
	if err != nil {
		return err
	}
	shown := showWebhook(e)
	shown.SigningSecret = &e.Secret
	return answer(c, status, shown)
}

func (s *server) addWebhook(c echo.Context) error {
	settings, err := readWebhook(c)
	if err != nil {
		return err
	}
	e, err := s.Webhooks.Add(c.Request().Context(), gate.Caller(c), settings)
	return answerWebhook(c, http.StatusCreated, e, err)
}

func (s *server) listWebhooks(c echo.Context) error {
	endpoints, err := s.Webhooks.List(c.Request().Context(), gate.Caller(c))
	if err != nil {
		return err
	}
	return answerList(c, endpoints, func(e notify.Endpoint) string { return e.ID }, showWebhook)
}

func (s *server) getWebhook(c echo.Context) error {
	e, err := s.Webhooks.Get(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return answerWebhook(c, http.StatusOK, e, err)
}

func (s *server) changeWebhook(c echo.Context) error {
	settings, err := readWebhook(c)
	if err != nil {
		return err
	}
	e, err := s.Webhooks.Change(c.Request().Context(), gate.Caller(c), c.Param("id"), settings)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, showWebhook(e))
}

func (s *server) rotateWebhookSecret(c echo.Context) error {
	e, err := s.Webhooks.Rotate(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return answerWebhook(c, http.StatusOK, e, err)
}

func (s *server) deleteWebhook(c echo.Context) error {
	e, err := s.Webhooks.Delete(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"webhook", e.ID, true})
}
