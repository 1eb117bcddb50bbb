package admin

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/queue"
)

// A refusal is an error that is fit to show.
type refusal struct {
	Status  int
	Message string
}

func (r *refusal) Error() string { return r.Message }

func describe(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	switch {
	case input.IsError(err):
		return &refusal{http.StatusUnprocessableEntity, err.Error()}
	case errors.As(err, new(*echo.HTTPError)):
		return &refusal{http.StatusNotFound, "There is no such page."}
	case errors.Is(err, apps.ErrForbidden):
		return &refusal{http.StatusForbidden, "Your role does not allow this."}
	case errors.Is(err, apps.ErrNoSuchApp):
		return &refusal{http.StatusNotFound, capitalized(err.Error()) + "."}
	case errors.Is(err, queue.ErrNotFound):
		return &refusal{http.StatusNotFound, "Nothing has this id. It may have been deleted, or be older than the history that is kept."}
	case errors.Is(err, queue.ErrTooLate):
		return &refusal{http.StatusConflict, "It is " + err.Error() + "."}
	case errors.Is(err, budget.ErrBusy):
		return &refusal{http.StatusServiceUnavailable, "Too many or too large requests are under way. Try again later."}
	case errors.Is(err, budget.ErrNoTempSpace):
		return &refusal{http.StatusServiceUnavailable, "The temporary folder is full. Try again later."}
	case errors.Is(err, queue.ErrDailyLimit):
		return &refusal{http.StatusTooManyRequests, capitalized(err.Error()) + "."}
	case errors.Is(err, queue.ErrFull):
		return &refusal{http.StatusServiceUnavailable, "The queue is full. Try again later."}
	case errors.Is(err, queue.ErrUnavailable):
		return &refusal{http.StatusServiceUnavailable, "The database is out, or its disk is full. Try again later."}
	default:
		return &refusal{http.StatusInternalServerError, "Something went wrong in mailq. Its log says what."}
	}
}

func (s *site) showErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if err == nil {
			return nil
		} else if left := c.Request().Context().Err(); left != nil {
			return left // which is not logged
		}
		described := describe(err)
		if described.Status >= http.StatusInternalServerError {
			s.Log.Error("request failed", "path", c.Path(), "error", err)
		}
		if c.Response().Committed {
			panic(http.ErrAbortHandler) // so that half a download does not pass for a whole one
		}
		return show(s, c, page{File: "error", Title: http.StatusText(described.Status), Status: described.Status}, described)
	}
}

// isFault tells what a person can mend from what is mailq's trouble.
func isFault(err error) bool {
	return input.IsError(err) || errors.As(err, new(*refusal))
}
