package http

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"mailq/internal/strictjson"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"
)

const (
	maxBody = 128 << 20
	// A small body needs no share of the budget, so large uploads never hold up ordinary mail.
	smallBody = 256 << 10
	// No request takes more than maxShare, so that no single slow one stops all the other large ones.
	bodyBudget, maxShare = 48 << 20, 32 << 20
	// Bodies of unknown length start on a budget of their own.
	unsizedBudget, mediumBody = 32 << 20, 4 << 20

	readTimeout   = time.Minute
	slowestUpload = 200_000 // bytes a second
)

var errBodyTooLarge = tooLarge("the request body is over 128 MB")

// bodies bounds the memory that request bodies take, however many arrive at once.
type bodies struct {
	budget  *semaphore.Weighted
	unsized *semaphore.Weighted
	buffers sync.Pool
}

func newBodies() *bodies {
	return &bodies{
		budget:  semaphore.NewWeighted(bodyBudget),
		unsized: semaphore.NewWeighted(unsizedBudget),
		buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}
}

// use reads a request's body for handle, which must not keep it.
func (b *bodies) use(c echo.Context, handle func(body []byte) error) error {
	request := c.Request()
	if request.ContentLength > maxBody {
		return errBodyTooLarge
	}
	source := http.MaxBytesReader(c.Response().Writer, request.Body, maxBody)
	buffer := b.buffers.Get().(*bytes.Buffer)
	defer b.buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(source, smallBody)); err != nil {
		return unreadable(err)
	}
	if buffer.Len() < smallBody {
		return handle(buffer.Bytes())
	}

	rest := io.MultiReader(buffer, source)
	if request.ContentLength < 0 {
		return b.useUnsized(c, rest, handle)
	}
	return b.useLarge(c, rest, request.ContentLength, handle)
}

// useUnsized reads a chunked body, as the Go SDK sends. Only one that outgrows mediumBody is taken for the
// largest possible, so that ordinary attachments need not go one at a time.
func (b *bodies) useUnsized(c echo.Context, source io.Reader, handle func(body []byte) error) error {
	release, err := acquire(c.Request().Context(), b.unsized, mediumBody)
	if err != nil {
		return err
	}
	defer release()
	allowUpload(c, mediumBody)
	start, err := io.ReadAll(io.LimitReader(source, mediumBody))
	if err != nil {
		return unreadable(err)
	}
	if len(start) < mediumBody {
		return handle(start)
	}
	releaseShare, err := b.reserve(c.Request().Context(), maxBody)
	if err != nil {
		return err
	}
	defer releaseShare()
	allowUpload(c, maxBody)
	body, err := io.ReadAll(io.MultiReader(bytes.NewReader(start), source))
	if err != nil {
		return unreadable(err)
	}
	return handle(body)
}

func (b *bodies) useLarge(c echo.Context, source io.Reader, size int64, handle func(body []byte) error) error {
	release, err := b.reserve(c.Request().Context(), size)
	if err != nil {
		return err
	}
	defer release()
	allowUpload(c, size)
	body := make([]byte, size)
	if _, err := io.ReadFull(source, body); err != nil {
		return unreadable(err)
	}
	return handle(body)
}

// reserve waits until size bytes may be held in memory.
func (b *bodies) reserve(ctx context.Context, size int64) (release func(), err error) {
	if size < smallBody {
		return func() {}, nil
	}
	return acquire(ctx, b.budget, min(size, maxShare))
}

func acquire(ctx context.Context, budget *semaphore.Weighted, share int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	switch err := budget.Acquire(ctx, share); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &apiError{http.StatusServiceUnavailable, "queue_full", "too many large requests are under way: try again later"}
	case err != nil:
		return nil, err
	}
	return func() { budget.Release(share) }, nil
}

// allowUpload gives a large body the time that it needs.
func allowUpload(c echo.Context, size int64) {
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(readTimeout + time.Duration(size/slowestUpload)*time.Second))
}

func unreadable(err error) error {
	if errors.As(err, new(*http.MaxBytesError)) {
		return errBodyTooLarge
	}
	return &apiError{http.StatusBadRequest, "validation_error", "the request body was cut short or came too slowly"}
}

// decode reads a request's body as JSON, whatever its Content-Type says.
func decode[T any](s *server, c echo.Context) (request T, err error) {
	err = s.bodies.use(c, func(body []byte) error { return strictjson.Decode(body, &request) })
	return request, err
}
