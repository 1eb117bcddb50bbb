package e2e

import (
	"net/http"
	"testing"

	"mailq/internal/testenv/smtptest"
)

func TestAPageSaysThatAnAppHasReachedItsDailyLimit(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	m.admin("PATCH /apps/app", `{"daily_limit":1}`)
	m.send(plain("ada@example.org"))
	m.adminForm("/admin/app/test", "app=app&to=bo@example.org").expect(http.StatusTooManyRequests).showing("daily limit")
}
