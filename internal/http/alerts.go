package http

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/notify"
	"mailq/internal/queue"
	"mailq/internal/strictjson"
)

type alertRequest struct {
	Level     string            `json:"level"`
	Title     string            `json:"title"`
	Message   string            `json:"message"`
	Template  *mail.TemplateRef `json:"template"`
	Timestamp string            `json:"timestamp"`
}

type skippedAlert struct {
	Skipped bool `json:"skipped"`
}

func (s *server) sendAlert(c echo.Context) error {
	body, once, err := readRepeatable(c)
	if err != nil {
		return err
	}
	defer body.Release()
	receipt, err := s.enqueueAlert(c.Request().Context(), gate.Caller(c).App(), body.Bytes, once)
	switch {
	case err != nil:
		return err
	case len(receipt.IDs) == 0:
		return answer(c, http.StatusAccepted, skippedAlert{true})
	default:
		return answer(c, http.StatusAccepted, accepted{receipt.IDs[0]})
	}
}

func (s *server) enqueueAlert(ctx context.Context, app string, body []byte, once *queue.Once) (queue.Receipt, error) {
	alert, err := s.readAlert(app, body)
	if err != nil {
		return s.Intake.Refuse(ctx, once, err)
	}
	return s.Queue.Enqueue(ctx, queue.Request{Drafts: s.Chats.Drafts(alert, mail.Normal), Once: once})
}

func (s *server) readAlert(app string, body []byte) (a notify.Alert, err error) {
	if len(s.Chats) == 0 {
		return a, invalid("alerts have nowhere to go: set MAILQ_DISCORD_WEBHOOK_URL or MAILQ_SLACK_WEBHOOK_URL")
	}
	var request alertRequest
	if err := strictjson.Decode(body, &request); err != nil {
		return a, err
	}
	a = notify.Alert{Level: cmp.Or(notify.Level(request.Level), notify.Info), Title: request.Title, Message: request.Message, At: s.Queue.Now()}
	if err := oneOf("level", a.Level, notify.Levels()); err != nil {
		return a, err
	}
	if request.Timestamp != "" {
		if a.At, err = time.Parse(time.RFC3339, request.Timestamp); err != nil || a.At.Unix() < 0 || a.At.UTC().Year() > 9999 {
			return a, invalid("timestamp: %.40q is not an RFC 3339 time from 1970 on, such as 2027-01-31T09:30:00Z", request.Timestamp)
		}
	}
	if request.Template != nil {
		if a.Message != "" {
			return a, invalid("template cannot be combined with message")
		}
		rendered, err := s.renderAlert(app, request.Template)
		if err != nil {
			return a, err
		}
		a.Title, a.Message = cmp.Or(a.Title, rendered.Subject), rendered.Text
	}
	if strings.TrimSpace(a.Title) == "" && strings.TrimSpace(a.Message) != "" {
		return a, missing("title is required")
	}
	return a, nil
}

func (s *server) renderAlert(app string, ref *mail.TemplateRef) (rendered template.Rendered, err error) {
	if ref.ID == "" {
		return rendered, missing("template.id is required")
	}
	found, err := s.Composer.TemplatesFor(app).Find(ref.ID, "")
	if err == nil {
		rendered, err = found.Render(ref.Variables)
	}
	if err != nil {
		return rendered, invalid("%s", err)
	}
	return rendered, nil
}
