package http

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/feedback"
)

func (s *server) requireFeedbackSecret(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		_, password, _ := c.Request().BasicAuth()
		relay, secret := c.Param("relay"), cmp.Or(c.QueryParam("secret"), password)
		var reporter apps.Caller
		refusal := s.Feedback.Authenticate(relay, secret)
		if errors.Is(refusal, feedback.ErrNotSetUp) {
			return &apiError{http.StatusNotFound, "not_found", refusal.Error()}
		} else if refusal == nil {
			reporter = apps.Reporter(relay)
		}
		// SNS shows its password only after a challenge, so a post with none is no guess.
		code := "missing_api_key"
		if secret != "" {
			if err := s.Gate.Admit(c, reporter); err != nil {
				return err
			}
			code = "invalid_api_key"
		}
		if refusal != nil {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Basic realm="mailq feedback"`)
			return &apiError{http.StatusUnauthorized, code, refusal.Error()}
		}
		return next(c)
	}
}

type feedbackReceipt struct {
	Received bool `json:"received"`
}

func (s *server) receiveFeedback(c echo.Context) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	defer body.Release()
	request := c.Request()
	err = s.Feedback.Receive(request.Context(), c.Param("relay"), request.Header.Get(echo.HeaderContentType), body.Bytes)
	if errors.Is(err, feedback.ErrNotConfirmed) {
		return &apiError{http.StatusServiceUnavailable, "application_error", err.Error()}
	} else if err != nil {
		return err
	}
	return answer(c, http.StatusOK, feedbackReceipt{true})
}
