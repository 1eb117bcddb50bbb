package http

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/strictjson"
)

const maxIdempotencyKey = 256

type accepted struct {
	ID queue.ID `json:"id"`
}

func (s *server) sendEmail(c echo.Context) error {
	body, once, err := readRepeatable(c)
	if err != nil {
		return err
	}
	defer body.Release()
	email, err := mail.Decode(body.Bytes)
	if err != nil {
		return err
	}
	id, err := s.Intake.Send(c.Request().Context(), callerOf(c), email, once)
	if err != nil {
		return err
	}
	return answer(c, acceptedStatus(c), accepted{id})
}

// acceptedStatus is 200 for Symfony's transport. It takes any other status for a failure, and would send the mail again.
func acceptedStatus(c echo.Context) int {
	if strings.HasPrefix(c.Request().UserAgent(), "Symfony HttpClient") {
		return http.StatusOK
	}
	return http.StatusAccepted
}

type resending struct {
	To mail.Addresses `json:"to"`
}

func (s *server) resendEmail(c echo.Context) error {
	request, once, err := readResending(c)
	if err != nil {
		return err
	}
	return s.withRoomForEmail(func(c echo.Context, earlier outbox.Record) error {
		id, err := s.Intake.Resend(c.Request().Context(), callerOf(c), earlier, request.To, once)
		if err != nil {
			return err
		}
		s.audit(c, apps.ResentEmail, apps.Of(earlier.ID.String(), earlier.Owner))
		return answer(c, http.StatusAccepted, accepted{id})
	})(c)
}

// readResending gives the body's memory back before the email needs its own.
func readResending(c echo.Context) (request resending, once *queue.Once, err error) {
	body, err := readBody(c)
	if err != nil {
		return request, nil, err
	}
	defer body.Release()
	if len(body.Bytes) > 0 {
		if err := strictjson.Decode(body.Bytes, &request); err != nil {
			return request, nil, err
		}
	}
	once, err = onceFor(c, fmt.Appendf(nil, "%q %q", c.Param("id"), request.To))
	return request, once, err
}

type batchAnswer struct {
	Data   []accepted      `json:"data"`
	Errors json.RawMessage `json:"errors,omitempty"` // if validation is permissive
}

const batchValidationHeader = "X-Batch-Validation"

func (s *server) sendBatch(c echo.Context) error {
	mode := strings.ToLower(c.Request().Header.Get(batchValidationHeader))
	if mode != "" && mode != "strict" && mode != "permissive" {
		return invalid("x-batch-validation: %q is neither strict nor permissive", mode)
	}
	body, once, err := readRepeatable(c)
	if err != nil {
		return err
	}
	defer body.Release()
	emails, err := mail.SplitBatch(body.Bytes)
	if err != nil {
		return err
	}
	receipt, err := s.Intake.SendBatch(c.Request().Context(), callerOf(c), intake.Batch{Emails: emails, Permissive: mode == "permissive", Once: once})
	if err != nil {
		return err
	}
	batch := batchAnswer{Data: make([]accepted, len(receipt.IDs)), Errors: receipt.Note}
	for i, id := range receipt.IDs {
		batch.Data[i].ID = id
	}
	return answer(c, acceptedStatus(c), batch)
}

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
	return queue.NewOnce(callerOf(c).App(), key, fingerprint.Sum(nil)[:16]), nil
}
