package http

import (
	"errors"
	"net/http"

	"mailq/internal/budget"
	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/strictjson"

	"github.com/labstack/echo/v4"
)

const maxBody = 128 << 20

var errBodyTooLarge = input.TooLargef("the request body is over 128 MB")

// readBody returns a request's body, which the caller releases.
func readBody(c echo.Context) (*budget.Upload, error) {
	request := c.Request()
	if request.ContentLength > maxBody {
		return nil, errBodyTooLarge
	}
	ctx := request.Context()
	body, err := budget.AccountOf(ctx).Read(ctx, gate.Body(c, maxBody), budget.Length{Announced: request.ContentLength, Limit: maxBody})
	switch {
	case err == nil, budget.IsRefusal(err):
		return body, err
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errBodyTooLarge
	default:
		return nil, &apiError{http.StatusBadRequest, "validation_error", "the request body was cut short or came too slowly"}
	}
}

// decode reads a request's body as JSON, whatever its Content-Type says.
func decode[T any](c echo.Context) (request T, err error) {
	body, err := readBody(c)
	if err != nil {
		return request, err
	}
	defer body.Release()
	err = strictjson.Decode(body.Bytes, &request)
	return request, err
}
