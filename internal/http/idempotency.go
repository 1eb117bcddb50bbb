package http

import (
	"crypto/sha256"
	"io"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"mailq/internal/budget"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

const maxIdempotencyKey = 256

// readRepeatable is readBody for a request that may have an Idempotency-Key.
func readRepeatable(c echo.Context) (*budget.Upload, *queue.Once, error) {
	body, err := readBody(c)
	if err != nil {
		return nil, nil, err
	}
	once, err := onceFor(c, body.Bytes)
	if err != nil {
		body.Release()
		return nil, nil, err
	}
	return body, once, nil
}

// onceFor returns nil for a request without an Idempotency-Key. content tells a repeat from another use of the key.
func onceFor(c echo.Context, content []byte) (*queue.Once, error) {
	header := c.Request().Header
	key := header.Get("Idempotency-Key")
	if key == "" {
		return nil, nil
	}
	if utf8.RuneCountInString(key) > maxIdempotencyKey {
		return nil, invalid("Idempotency-Key: longer than %d characters", maxIdempotencyKey)
	}
	fingerprint := sha256.New()
	_, _ = io.WriteString(fingerprint, c.Path()+"\n"+header.Get(batchValidationHeader)+"\n")
	fingerprint.Write(content)
	return queue.NewOnce(gate.Caller(c).App(), key, fingerprint.Sum(nil)[:16]), nil
}
