package e2e

import (
	"net/http"
	"net/smtp"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestOneBrakeCountsWrongKeysAtEveryDoor(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), submissionOn)
	id := m.send(plain("ada@example.org"))
	doors := map[string]func(){
		"the API":      func() { m.call(hush, "GET /emails", "") },
		"a page":       func() { m.call(hush, "GET /admin", "") },
		"a cookie":     func() { m.call("", "GET /admin", "", "Cookie", "mailq_admin="+hush) },
		"the sign-in":  func() { m.call("", "POST /admin/sign-in", "key="+hush, "Content-Type", formType) },
		"the sign-out": func() { m.call("", "POST /admin/sign-out", "", "Cookie", "mailq_admin="+hush) },
		"SMTP": func() {
			_ = smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", hush, hush, "127.0.0.1"), "app@example.com", nil, nil)
		},
	}
	var knocking sync.WaitGroup
	expectBraked := func(name string, try func()) {
		knocking.Go(func() {
			if testenv.Within(time.Second, name, try) == nil {
				t.Errorf("%s took less than a second", name)
			}
		})
	}
	expectFree := func(name string, try func()) {
		testenv.AtBest(t, func() error { return testenv.Within(time.Second, name, try) })
	}
	began := time.Now()
	for range 2 {
		for _, guess := range doors {
			knocking.Go(guess)
		}
	}
	knocking.Wait()
	for name, guess := range doors {
		expectBraked(name, guess)
	}
	expectBraked("a right key that is new here", func() { m.admin("GET /emails", "") })
	expectFree("a key that has worked here", func() { m.call(appKey, "GET /emails/"+id, "").expect(http.StatusOK) })
	expectFree("another client of the proxy", func() { m.call(hush, "GET /emails", "", "X-Forwarded-For", "192.0.2.1") })
	knocking.Wait()
	m.stop()
	log, mostLines := m.log(), 1+int(time.Since(began)/(10*time.Second))
	if strings.Contains(log, hush) || !strings.Contains(log, `"wrong key","client":"127.0.0.1"`) || strings.Count(log, "wrong key") > mostLines {
		t.Errorf("the log:\n%s", log)
	}
}
