package e2e

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// behindSwitch returns another URL of a database, which hangs up on everyone until up is set.
func behindSwitch(t *testing.T, database string, up *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	u, _ := url.Parse(database)
	target := u.Host
	forward := func(near net.Conn) {
		defer near.Close()
		if !up.Load() {
			return
		}
		if far, err := net.Dial("tcp", target); err == nil {
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			_, _ = io.Copy(near, far)
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go forward(near)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

func TestServeWaitsForADatabaseThatIsDownButNotForAWrongOne(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	database, relay := testenv.Postgres(t), smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), settings{"DATABASE": behindSwitch(t, database, &up)}).startWaiting()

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
