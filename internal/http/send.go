package http

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/goccy/go-json"
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/strictjson"
)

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
	id, err := s.Intake.Send(c.Request().Context(), gate.Caller(c), email, once)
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
	earlier, err := s.FindEmail(c)
	if err != nil {
		return err
	}
	id, err := s.Intake.Resend(c.Request().Context(), gate.Caller(c), earlier, request.To, once)
	if err != nil {
		return err
	}
	s.Audit(c, apps.ResentEmail, apps.Of(earlier.ID.String(), earlier.Owner))
	return answer(c, http.StatusAccepted, accepted{id})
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
	receipt, err := s.Intake.SendBatch(c.Request().Context(), gate.Caller(c), intake.Batch{Emails: emails, Permissive: mode == "permissive", Once: once})
	if err != nil {
		return err
	}
	batch := batchAnswer{Data: make([]accepted, len(receipt.IDs)), Errors: receipt.Note}
	for i, id := range receipt.IDs {
		batch.Data[i].ID = id
	}
	return answer(c, acceptedStatus(c), batch)
}
