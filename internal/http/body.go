package http

import (
	"context"
	"errors"
	"net/http"
	"time"

	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/strictjson"

	"github.com/labstack/echo/v4"
)

const (
	maxBody       = 128 << 20
	readTimeout   = time.Minute
	slowestUpload = 200_000 // bytes a second
)

// memoryLimits bound the large bodies of requests, and the large messages that answers are made from.
var memoryLimits = budget.Limits{Total: 48 << 20, Share: 32 << 20, Patience: 2 * time.Minute}

var errBodyTooLarge = input.TooLargef("the request body is over 128 MB")

// readBody returns a request's body, which the caller releases.
func (s *server) readBody(c echo.Context) (*budget.Upload, error) {
	request := c.Request()
	if request.ContentLength > maxBody {
		return nil, errBodyTooLarge
	}
	body, err := s.memory.Read(request.Context(), budget.Source{
		Reader: http.MaxBytesReader(c.Response().Writer, request.Body, maxBody), Length: request.ContentLength, Limit: maxBody,
		Admitted: func(size int64) { allowUpload(c, size) },
	})
	switch {
	case err == nil, errors.Is(err, budget.ErrBusy), errors.Is(err, context.Canceled):
		return body, err
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errBodyTooLarge
	default:
		return nil, &apiError{http.StatusBadRequest, "validation_error", "the request body was cut short or came too slowly"}
	}
}

// allowUpload gives a large body the time that it needs.
func allowUpload(c echo.Context, size int64) {
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(readTimeout + time.Duration(size/slowestUpload)*time.Second))
}

// decode reads a request's body as JSON, whatever its Content-Type says.
func decode[T any](s *server, c echo.Context) (request T, err error) {
	body, err := s.readBody(c)
	if err != nil {
		return request, err
	}
	defer body.Release()
	err = strictjson.Decode(body.Bytes, &request)
	return request, err
}
