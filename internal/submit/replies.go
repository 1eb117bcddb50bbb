package submit

import (
	"errors"
	"fmt"

	"github.com/emersion/go-smtp"

	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

var (
	errSignInFirst   = reply(530, 7, 0, "Sign in first: AUTH with any user name, and an API key as the password")
	errEncryptFirst  = reply(530, 7, 0, "Use STARTTLS first, then AUTH with an API key as the password")
	errWrongPassword = reply(535, 7, 8, "The password is not an API key that may send")
	errTooManyTries  = reply(421, 7, 0, "Too many wrong passwords")
	errStopping      = reply(421, 3, 2, "Shutting down: try again later")
	errNotNow        = reply(421, 3, 2, "Too many connections, or shutting down: try again later")
	errTooSlow       = reply(421, 4, 2, "The message came too slowly")
	errBusy          = reply(451, 3, 1, "Too many or too large messages of this app are under way: try again later")
	errTooLarge      = reply(552, 3, 4, fmt.Sprintf("The message is larger than the limit of %d MB", mail.MaxSize>>20))
)

// reply takes the enhanced code (RFC 3463) without its first digit, which is the code's.
func reply(code, subject, detail int, text string) *smtp.SMTPError {
	return &smtp.SMTPError{Code: code, EnhancedCode: smtp.EnhancedCode{code / 100, subject, detail}, Message: text}
}

// refusal is the reply to a message that was not queued. Only a fault of the message itself is permanent.
func (s *server) refusal(err error) *smtp.SMTPError {
	invalid, isInvalid := errors.AsType[*input.Error](err)
	known, isReply := errors.AsType[*smtp.SMTPError](err)
	switch {
	case errors.Is(err, smtp.ErrDataTooLarge) || isInvalid && invalid.Kind == input.TooLarge:
		return errTooLarge
	case isInvalid && invalid.Kind == input.NotAllowed:
		return reply(550, 7, 1, invalid.Message)
	case isInvalid:
		return reply(554, 6, 0, invalid.Message)
	case isReply:
		return known
	case errors.Is(err, queue.ErrKeyReused):
		return reply(554, 6, 0, "This Resend-Idempotency-Key was already used for a different message")
	case errors.Is(err, budget.ErrBusy):
		return errBusy
	case errors.Is(err, queue.ErrDailyLimit):
		return reply(451, 7, 0, "This app has reached its daily limit: try again after 00:00 UTC")
	}
	s.outageLog.Do(func() { s.Log.Warn("a submitted message was not queued", "error", err) })
	switch {
	case errors.Is(err, queue.ErrFull):
		return reply(451, 3, 1, "The queue is full: try again later")
	case errors.Is(err, queue.ErrUnavailable):
		return reply(451, 3, 0, "The database is out or its disk is full: try again later")
	default:
		return reply(451, 3, 0, "The message was not queued: try again later")
	}
}
