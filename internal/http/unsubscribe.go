package http

import (
	"bytes"
	_ "embed"
	"html/template"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/mail"
)

//go:embed unsubscribe.html
var unsubscribeHTML string

var unsubscribePage = template.Must(template.New("").Parse(unsubscribeHTML))

// An unsubscribeView has no address, since whoever the mail was forwarded to can open the page too.
type unsubscribeView struct{ State, Topic string }

// showUnsubscribe changes nothing, since mail filters open every link.
func (s *server) showUnsubscribe(c echo.Context, subscription mail.Subscription) (state string, err error) {
	if left, err := s.Suppressions.HasLeft(c.Request().Context(), subscription); left || err != nil {
		return "left", err
	}
	return "asking", nil
}

// unsubscribe reads no body. RFC 8058 fixes what that says, and allows no redirect in answer.
func (s *server) unsubscribe(c echo.Context, subscription mail.Subscription) (state string, err error) {
	if c.QueryParams().Has("undo") {
		return "back", s.Suppressions.Resubscribe(subscription)
	}
	return "left", s.Suppressions.Unsubscribe(c.Request().Context(), subscription)
}

// withSubscription answers with the page, also for a failure: it is a person who reads it.
func (s *server) withSubscription(handle func(echo.Context, mail.Subscription) (state string, err error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		token := c.Param("token")
		subscription, valid := s.Composer.ReadUnsubscribeToken(token)
		if token == mail.PreviewToken {
			return answerUnsubscribe(c, http.StatusOK, unsubscribeView{State: "preview"})
		} else if !valid {
			return answerUnsubscribe(c, http.StatusNotFound, unsubscribeView{State: "invalid"})
		}
		state, err := handle(c, subscription)
		if err != nil {
			s.logOutage(c, err)
			c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
			return answerUnsubscribe(c, http.StatusServiceUnavailable, unsubscribeView{State: "unavailable"})
		}
		return answerUnsubscribe(c, http.StatusOK, unsubscribeView{state, subscription.Topic})
	}
}

func answerUnsubscribe(c echo.Context, status int, view unsubscribeView) error {
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderReferrerPolicy, "no-referrer")
	header.Set(echo.HeaderCacheControl, "no-store")
	var page bytes.Buffer
	if err := unsubscribePage.Execute(&page, view); err != nil {
		return err
	}
	return c.HTMLBlob(status, page.Bytes())
}
