package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

const retryAfter = "5" // seconds

// apiError is why a call failed.
type apiError struct {
	StatusCode int    `json:"statusCode"`
	Code       string `json:"code"` // mailq's word for it
	Message    string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

// name is the nearest of Resend's names. With any other, resend-php returns the error as if it were a result, and
// resend-dotnet cannot read it.
func (e *apiError) name() string {
	switch e.Code {
	case "missing_api_key", "invalid_api_key", "restricted_api_key", "not_found", "method_not_allowed",
		"missing_required_field", "invalid_idempotent_request":
		return e.Code
	case "daily_limit":
		return "daily_quota_exceeded"
	}
	if e.StatusCode >= http.StatusInternalServerError {
		return "application_error"
	}
	return "validation_error"
}

type errorBody struct {
	apiError
	Name string `json:"name"`
	// ForPHP is what resend-php reads, if it is there. It has no code, which that client takes for a number.
	ForPHP *resendError `json:"error,omitempty"`
}

type resendError struct {
	StatusCode int    `json:"statusCode"`
	Name       string `json:"name"`
	Message    string `json:"message"`
}

func (e *apiError) answer(c echo.Context) {
	body := errorBody{apiError: *e, Name: e.name()}
	if strings.HasPrefix(c.Request().UserAgent(), "resend-php/") {
		body.ForPHP = &resendError{e.StatusCode, body.Name, e.Message}
	}
	_ = answer(c, e.StatusCode, body)
}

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
		case input.NotAllowed:
			return &apiError{http.StatusForbidden, "domain_not_allowed", err.Error()}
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
	case errors.Is(err, apps.ErrForbidden):
		return restricted(err.Error())
	case errors.Is(err, apps.ErrNoSuchApp), errors.Is(err, apps.ErrBadLink):
		return &apiError{http.StatusNotFound, "not_found", err.Error()}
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
	case errors.Is(err, queue.ErrDailyLimit):
		return &apiError{http.StatusTooManyRequests, "daily_limit", err.Error()}
	case errors.Is(err, outbox.ErrRemoved):
		return &apiError{http.StatusNotFound, "not_found", "the email's content has been removed, by retention or an erasure"}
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

// logOutage logs now and then, so that an outage under load does not flood the log.
func (s *server) logOutage(c echo.Context, err error) {
	s.outageLog.Do(func() { s.Log.Error("refusing requests", "path", c.Path(), "error", err) })
}

func (s *server) answerError(err error, c echo.Context) {
	if c.Response().Committed {
		if c.Request().Context().Err() == nil { // else the client has left
			s.Log.Error("request failed", "path", c.Path(), "error", err)
		}
		panic(http.ErrAbortHandler) // so that half a download does not pass for a whole one
	}
	described := cmp.Or(unsupported(c.Request(), err), describe(err))
	if limit, ok := errors.AsType[*queue.DailyLimitError](err); ok {
		c.Response().Header().Set(echo.HeaderRetryAfter, fmt.Sprint(int(limit.ResetsIn.Seconds())+1))
	}
	switch described.StatusCode {
	case http.StatusUnauthorized:
		header := c.Response().Header()
		header.Set(echo.HeaderWWWAuthenticate, cmp.Or(header.Get(echo.HeaderWWWAuthenticate), "Bearer"))
	case http.StatusServiceUnavailable:
		c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
		if !errors.Is(err, context.Canceled) {
			s.logOutage(c, err)
		}
	case http.StatusInternalServerError:
		s.Log.Error("request failed", "path", c.Path(), "error", err)
	}
	described.answer(c)
}

func (s *server) logPanic(c echo.Context, err error, stack []byte) error {
	s.Log.Error("panic", "path", c.Path(), "stack", string(stack))
	return err
}
