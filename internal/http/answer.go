package http

import (
	"github.com/goccy/go-json"
	"github.com/labstack/echo/v4"
)

func answer[T any](c echo.Context, status int, body T) error {
	response := c.Response()
	response.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	response.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	response.Status = status // it goes out with the first write, which a failure to encode never reaches
	encoder := json.NewEncoder(response)
	encoder.SetEscapeHTML(false) // so that a link can be copied from a terminal
	return encoder.Encode(body)
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
