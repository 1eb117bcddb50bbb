package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/queue"
)

const retryAfter = "5" // seconds

// apiError is the body of every failed call.
type apiError struct {
	StatusCode int    `json:"statusCode"`
	Name       string `json:"name"`
	Message    string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

func invalid(format string, args ...any) *apiError {
	return &apiError{http.StatusUnprocessableEntity, "validation_error", fmt.Sprintf(format, args...)}
}

func missing(message string) *apiError {
	return &apiError{http.StatusUnprocessableEntity, "missing_required_field", message}
}

// describe puts an error as its caller should see it. What went wrong inside goes to the log alone.
func describe(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	if refused, ok := errors.AsType[*input.Error](err); ok {
		switch refused.Kind {
		case input.Missing:
			return missing(err.Error())
		case input.TooLarge:
			return &apiError{http.StatusRequestEntityTooLarge, "payload_too_large", err.Error()}
		default:
			return invalid("%s", err)
		}
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		text := strings.ToLower(http.StatusText(routing.Code))
		return &apiError{routing.Code, strings.ReplaceAll(text, " ", "_"), text + ": /openapi.yaml lists the calls"}
	}
	switch {
	case errors.Is(err, apps.ErrNoKey):
		return &apiError{http.StatusUnauthorized, "missing_api_key", err.Error()}
	case errors.Is(err, apps.ErrWrongKey):
		return &apiError{http.StatusForbidden, "invalid_api_key", err.Error()}
	case errors.Is(err, budget.ErrBusy):
		return &apiError{http.StatusServiceUnavailable, "queue_full", "too many or too large requests of this app are under way: try again later"}
	case errors.Is(err, budget.ErrNoTempSpace):
		return &apiError{http.StatusServiceUnavailable, "storage_unavailable", "the temporary folder is full: try again later"}
	case errors.Is(err, queue.ErrNotFound):
		return &apiError{http.StatusNotFound, "not_found", "nothing has this id"}
	case errors.Is(err, queue.ErrKeyReused):
		return &apiError{http.StatusConflict, "invalid_idempotent_request", "Idempotency-Key: this key was already used for a different request"}
	case errors.Is(err, queue.ErrTooLate):
		return &apiError{http.StatusConflict, "too_late", err.Error()}
	case errors.Is(err, queue.ErrFull):
		return &apiError{http.StatusServiceUnavailable, "queue_full", "the queue is full: try again later"}
	case errors.Is(err, context.Canceled): // or the caller has left, and reads no answer
		return &apiError{http.StatusServiceUnavailable, "storage_unavailable", "mailq is stopping: try again later"}
	case errors.Is(err, queue.ErrDiskFull):
		return &apiError{http.StatusServiceUnavailable, "storage_unavailable", "the disk is nearly full, and any room left is kept for more urgent mail: try again later"}
	case errors.Is(err, queue.ErrUnavailable):
		return &apiError{http.StatusServiceUnavailable, "storage_unavailable", "the database is out or its disk is full: try again later"}
	default:
		return &apiError{http.StatusInternalServerError, "application_error", "something went wrong in mailq: its log says what"}
	}
}

func (s *server) answerError(err error, c echo.Context) {
	described := describe(err)
	switch described.StatusCode {
	case http.StatusUnauthorized:
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	case http.StatusServiceUnavailable:
		c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
		if !errors.Is(err, context.Canceled) {
			s.outageLog.Do(func() { s.Log.Error("refusing requests", "path", c.Path(), "error", err) })
		}
	case http.StatusInternalServerError:
		s.Log.Error("request failed", "path", c.Path(), "error", err)
	}
	if !c.Response().Committed {
		_ = answer(c, described.StatusCode, described)
	}
}

func (s *server) logPanic(c echo.Context, err error, stack []byte) error {
	s.Log.Error("panic", "path", c.Path(), "stack", string(stack))
	return err
}
