package admin

import (
	"cmp"
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/feedback"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
)

// feedbackView is a relay's feedback on the overview.
type feedbackView struct {
	feedback.Status
	URL       string // with the secret in it, so for an admin alone
	IsGuessed bool   // from the request, for want of a public URL
}

func (s *site) feedbackViews(c echo.Context) (views []feedbackView, err error) {
	statuses, err := s.Feedback.Statuses(c.Request().Context())
	for _, status := range statuses {
		view := feedbackView{Status: status, IsGuessed: s.PublicURL == ""}
		if status.Secret != "" && gate.Caller(c).May(apps.Operate) {
			view.URL = feedbackURL(cmp.Or(s.PublicURL, backend.Origin(c)), status)
		}
		views = append(views, view)
	}
	return views, err
}

// feedbackURL keeps the secret out of the query, which proxies log, for the providers that take a password.
func feedbackURL(origin string, status feedback.Status) string {
	u, err := url.Parse(origin + "/feedback/" + status.Relay)
	switch {
	case err != nil:
		return ""
	case status.Provider == "resend":
		u.RawQuery = url.Values{"secret": {status.Secret}}.Encode()
	default:
		u.User = url.UserPassword("mailq", status.Secret)
	}
	return u.String()
}
