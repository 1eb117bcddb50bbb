package e2e

import (
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestServeWaitsForADatabaseThatIsDownButNotForAWrongOne(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	database, relay := testenv.Postgres(t), smtptest.Start(t, smtptest.Options{})
	downAtFirst := testenv.UnreliableLink(t, database, func([]byte) bool { return !up.Load() })
	m := newMailq(t, via(relay), settings{"DATABASE": downAtFirst}).startWaiting()

	m.signal(syscall.SIGHUP)
	m.call("", "GET /health/live", "").expect(http.StatusOK)
	for _, route := range []string{"GET /health", "GET /health/queue", "POST /emails", "GET /admin"} {
		m.call(appKey, route, plain("ana@example.org")).refused(http.StatusServiceUnavailable, "storage_unavailable", "waiting")
	}
	up.Store(true)
	m.waitForLog(`"listening"`)
	m.waitFor(m.send(plain("ana@example.org")), "sent")
	m.call("", "GET /health/live", "").expect(http.StatusOK)
	m.stop()

	missing, _ := url.Parse(database)
	missing.Path = "/no_such_database"
	newMailq(t, via(relay), settings{"DATABASE": missing.String()}).expectRun("serve", 1, "MAILQ_DATABASE", "no_such_database")
}
