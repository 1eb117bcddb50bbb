package gate

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/budget"
)

// Spooled is for a handler whose answer may be large. The answer is kept whole before the client reads any of it. By
// then the handler and its context have ended, so a slow client holds only the answer's bytes.
func Spooled(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		response := c.Response()
		client := response.Writer
		answer := &spooledAnswer{ResponseWriter: client, body: budget.AccountOf(c.Request().Context()).NewSpool()}
		defer answer.body.Close()
		if err := answer.fill(c, next); err != nil {
			c.SetResponse(echo.NewResponse(client, c.Echo())) // none of it has left, so the error can take its place
			client.Header().Del(echo.HeaderContentType)
			client.Header().Del(echo.HeaderContentDisposition)
			return err
		}
		size := answer.body.Size()
		_ = http.NewResponseController(client).SetWriteDeadline(time.Now().Add(budget.TimeToMove(size)))
		client.Header().Set(echo.HeaderContentLength, strconv.FormatInt(size, 10))
		client.WriteHeader(response.Status)
		_, _ = io.Copy(client, io.NewSectionReader(answer.body, 0, size)) // if it fails, the length shows the client that
		return nil
	}
}

type spooledAnswer struct {
	http.ResponseWriter
	body *budget.Spool
}

func (a *spooledAnswer) fill(c echo.Context, handler echo.HandlerFunc) error {
	request, response := c.Request(), c.Response()
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	c.SetRequest(request.WithContext(ctx))
	defer c.SetRequest(request)
	response.Writer = a
	defer func() { response.Writer = a.ResponseWriter }()
	return handler(c)
}

func (*spooledAnswer) WriteHeader(int)               {}
func (a *spooledAnswer) Write(p []byte) (int, error) { return a.body.Write(p) }
func (a *spooledAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
