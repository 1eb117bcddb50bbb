package http

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
)

type keyRequest struct {
	Name       string `json:"name"`
	Permission string `json:"permission"` // every key is a sending key
	DomainID   string `json:"domain_id"`
}

type newKey struct {
	Object string `json:"object"`
	ID     string `json:"id"`
	App    string `json:"app"`
	Token  string `json:"token,omitempty"`
}

type listedKey struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	App        string     `json:"app"`
	Hint       *string    `json:"hint"`
	CreatedAt  time.Time  `json:"created_at"`
	LastUsedAt *time.Time `json:"last_used_at"`
	ReadOnly   bool       `json:"read_only"`
}

func (s *server) addKey(c echo.Context) error {
	request, err := decode[keyRequest](c)
	if err != nil {
		return err
	}
	if request.DomainID != "" {
		return invalid("domain_id: leave it out, and give the domain to the key's app, which then sends from no other")
	}
	key, token, err := s.Apps.AddAPIKey(c.Request().Context(), gate.Caller(c), request.Name)
	if err != nil {
		return err
	}
	return answer(c, http.StatusCreated, newKey{"api_key", key.ID, key.App, token})
}

func (s *server) listKeys(c echo.Context) error {
	keys, err := s.Apps.APIKeys(c.Request().Context(), gate.Caller(c))
	if err != nil {
		return err
	}
	return answerList(c, keys, func(k apps.APIKey) string { return k.ID }, func(k apps.APIKey) listedKey {
		return listedKey{k.ID, k.Name, k.App, orNull(k.Hint), k.CreatedAt.UTC(), orNull(k.LastUsedAt.UTC()), k.FromEnvironment}
	})
}

func (s *server) renameKey(c echo.Context) error {
	request, err := decode[struct {
		Name string `json:"name"`
	}](c)
	if err != nil {
		return err
	}
	key, err := s.Apps.RenameAPIKey(c.Request().Context(), gate.Caller(c), c.Param("id"), request.Name)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, newKey{Object: "api_key", ID: key.ID, App: key.App})
}

func (s *server) deleteKey(c echo.Context) error {
	key, err := s.Apps.DeleteAPIKey(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"api_key", key.ID, true})
}
